function twice(record) return 2 * record['number'] end
