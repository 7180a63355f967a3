import pytest

from controller.cli.redaction import Redactor

SECRET = "s3cr3t-value"
OBJECTS = {
    "a variable": {"env": [{"name": "ANYTHING", "value": SECRET}]},
    "a command line": {"args": ["--key", SECRET]},
    "a setting": {"security": {"ldap": {"query-user-password": SECRET}}},
    "an annotation": {"annotations": {"example.com/api-token": SECRET}},
    "a copy of the manifest": {"kubectl.kubernetes.io/last-applied-configuration": SECRET},
    "a login in a URL": {"endpoint": f"https://me:{SECRET}@example.com"},
    "a config file": {"data": {"aerospike.conf": f"x {{\n  key-file-password {SECRET}\n}}"}},
    "a probe's header": {"httpHeaders": [{"name": "Authorization", "value": SECRET}]},
    "anyone's annotation": {"annotations": {"ad.example.com/checks": f"[{SECRET}]"}},
    "a flag in a message": {"message": f"run --password {SECRET}"},
    "a variable in a message": {"message": f"AWS_SECRET_KEY={SECRET}"},
    "a quoted phrase": {"message": f"password: 'two words {SECRET}'"},
    "a header": {"message": f"Authorization: Bearer {SECRET}"},
    "a key": {"a": f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----"},
}


@pytest.mark.parametrize("subject", OBJECTS.values(), ids=OBJECTS.keys())
def test_it_is_hidden(subject):
    assert SECRET not in repr(Redactor().object(subject))


def test_what_a_support_case_needs_stays():
    subject = {"secretName": "login", "size": 3, "env": [{"name": "A", "valueFrom": {"b": "c"}}]}
    subject["message"] = "the password of user admin: the Secret login is missing"
    assert Redactor().object(subject) == subject


def test_what_an_object_or_a_secret_gave_away_is_hidden_in_logs():
    redactor = Redactor([b"from-a-secret\n"])
    redactor.object({"env": [{"name": "DB_PASSWORD", "value": SECRET}]})
    assert redactor.text(f"got {SECRET} and from-a-secret") == "got REDACTED and REDACTED"
