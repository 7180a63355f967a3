"""How a running cluster passes from another operator, a *peer*, to this one, and back. No I/O.

    peers         all that is particular to each peer, as data
    estate        a cluster's live objects, whoever made them
    record        what is stored before the first change, for a restart and for a rollback
    outlook       the same, as the planner will see them
    presence      whether the peer itself is still there
    obstacles     why a cluster cannot be taken over
    differences   how our pods will differ from the peer's
    handing_over  the next writes of a takeover, which the operator makes
    handing_back  the next writes of a rollback, which the command line makes

Nothing else in the operator imports this. What lasts beyond the takeover is in
`plan.state.inherited`, and knows no peer.
"""
