"""When a server may be stopped, and when stored records may be given up.

Rules elsewhere choose acts. None that can cost records reaches a plan unless `guard.guard` has
cleared it, so read that first. It rests on:

`stores` (beside this package)   the model: a store, a cohort, and a namespace's custody
`custody`, `evidence`            how the model follows what is observed
`effects`                        which servers an act stops, and which stores it destroys
`losses`                         whether records would go with those stores
`settlement`, `batches`, `capacity`   whether the rest can do without those servers
`consent`                        the one loss that the user has accepted

`holds` asks the same of a whole edit, and `evictions` of what others may do to a pod.
"""
