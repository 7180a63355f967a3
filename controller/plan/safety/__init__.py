"""When a server may be stopped, and when stored records may be given up.

Rules elsewhere choose acts. None that can cost records reaches a plan unless `guard` has cleared
it, so read that first.

The model: a *store* is where one pod keeps one namespace. One on claims is also lost to an edit
after which the server would look for its files elsewhere on them, or ignore them. A *cohort* is a
set of stores that hold N copies of each record. It *survives* while fewer than N of its pods are
missing. A store *serves* if its server has joined a cluster and is not about to stop. A namespace's
*custody* is its cohorts, and the stores that have dropped out. `ledger.stores` has the types.

`situation.agreement` is set while the running servers all answer as one cluster with nothing to
migrate, and `settled` also asks that no pod is stopping, or missing without an excuse. A `Member`
is any pod's place in the cluster, and `membership` says whether its server counts as one.

    custody, evidence     how the custody follows what is observed, and what may have been missed
    effects               which servers an act stops, and which stores it destroys
    losses                whether records would go with those stores
    handover              the further proof on which a restarted pod gives up its disk
    membership, cut_off   which pods the cluster has to settle for
    settlement            whether it has settled
    batches, capacity     whether the rest can do without those servers
    consent               the one loss that the user has accepted
    succession            whether a write of a takeover leaves every pod and claim in place
    whole_edit, evictions the same questions about a whole edit, and about others' evictions

The words of a hold are in `plan.holds`, and those of a wait in `plan.waits`.
"""
