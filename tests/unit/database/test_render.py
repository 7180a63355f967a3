from controller.database.config.render import render_config
from controller.model.edition import ENTERPRISE
from tests.unit.database.builders import canonical, raw

ENTERPRISE_CONFIG = raw(
    service={"feature-key-files": ["/s/a.conf", "env-b64:KEY"]},
    logging=[{"name": "syslog", "tag": "db", "audit": "info", "any": "warning"}],
    network={
        "service": {"tls-port": 4333, "tls-name": "db", "tls-authenticate-client": ["a", "b"]},
        "heartbeat": {"tls-port": 3012, "tls-name": "db"},
        "tls": [{"name": "db", "ca-file": "/s/ca.pem"}],
    },
    security={
        "ldap": {"server": "ldap://l", "query-base-dn": "dc=x", "role-query-patterns": "(m=${dn})"},
        "log": {"report-data-op": ["test users"]},
    },
    xdr={
        "dcs": [
            {
                "name": "far",
                "node-address-ports": ["db.far:3000", "[fd00::1]:4333:db"],
                "namespaces": [{"name": "test", "ship-sets": ["a", "b"]}],
            }
        ]
    },
    engine={"devices": ["/dev/a\t/dev/b"], "commit-to-device": True},
    namespace={
        "index-type": {"type": "flash", "mounts": ["/i"], "mounts-budget": "4G"},
        "sindex-type": {"type": "shmem"},
        "sets": [{"name": "users", "enable-index": True}],
    },
)
EXPECTED = """\
service {
    cluster-name demo
    feature-key-file /s/a.conf
    feature-key-file env-b64:KEY
    node-id MY_NODE_ID
    proto-fd-max 15000
}
logging {
    console {
        context any info
    }
    syslog {
        context any warning
        context audit info
        tag db
    }
}
network {
    fabric {
        port 3001
    }
    heartbeat {
        mode mesh
        tls-mesh-seed-address-port one 3012
        tls-mesh-seed-address-port two 3012
        tls-name db
        tls-port 3012
    }
    service {
        tls-authenticate-client a
        tls-authenticate-client b
        tls-name db
        tls-port 4333
    }
    tls db {
        ca-file /s/ca.pem
    }
}
security {
    ldap {
        query-base-dn dc=x
        role-query-pattern (m=${dn})
        server ldap://l
    }
    log {
        report-data-op test users
    }
}
namespace test {
    replication-factor 2
    index-type flash {
        mount /i
        mounts-budget 4294967296
    }
    set users {
        enable-index true
    }
    sindex-type shmem
    storage-engine device {
        commit-to-device true
        device /dev/a /dev/b
    }
}
xdr {
    dc far {
        node-address-port db.far 3000
        node-address-port fd00::1 4333 db
        namespace test {
            ship-set a
            ship-set b
        }
    }
}
"""


def test_enterprise_sections_have_the_servers_syntax():
    config = canonical(ENTERPRISE_CONFIG, ENTERPRISE)
    assert render_config(config, seeds=["one", "two"]) == EXPECTED


def test_a_canonical_tree_is_its_own_normal_form():
    config = canonical(ENTERPRISE_CONFIG, ENTERPRISE)
    assert canonical(config, ENTERPRISE) == config


def test_placeholders_pass_through_in_any_key():
    config = canonical(raw())
    config["namespaces"][0]["rack-id"] = "SUPPLIED_RACK_ID"
    config["network"]["service"]["access-addresses"] = ["MY_POD_IP"]
    lines = [line.strip() for line in render_config(config, seeds=[]).splitlines()]
    assert {"rack-id SUPPLIED_RACK_ID", "access-address MY_POD_IP"} <= set(lines)
