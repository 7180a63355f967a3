import pytest

from controller.database.facts import NamespaceFacts, NodeFacts, Silence
from controller.reconcile.rest import LOOKS_WITHOUT_A_PASS, Rest


def replies(key="A1", **namespace):
    facts = NamespaceFacts(name="test", **{"objects": 5, "data_used_bytes": 500, **namespace})
    return {"db-0-0": NodeFacts(node_id="A0", cluster_key=key, namespaces=(facts,))}


def test_traffic_is_no_news_but_a_pass_still_comes():
    rest = Rest(replies())
    looks = [replies(objects=n, data_used_bytes=n) for n in range(1, LOOKS_WITHOUT_A_PASS + 2)]
    assert list(map(rest.goes_on_after, looks)) == [True] * LOOKS_WITHOUT_A_PASS + [False]


NEWS = {
    "the last record goes": (replies(), replies(objects=0)),
    "the first record comes": (replies(objects=0), replies()),
    "writes stop": (replies(), replies(stop_writes=True)),
    "the cluster forms anew": (replies(), replies(key="B2")),
    "a node falls silent": (replies(), {"db-0-0": Silence("no answer")}),
    "a node is gone": (replies(), {}),
}


@pytest.mark.parametrize(("before", "after"), NEWS.values(), ids=NEWS)
def test_news_ends_it(before, after):
    assert not Rest(before).goes_on_after(after)
