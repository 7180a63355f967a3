"""The rules that choose the next change. Those that can cost records ask the guard."""
