"""No password is shown, whatever it holds and however wrong the address around it is."""

import os
import sys
from urllib.parse import quote

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pie_dist import InputError
from pie_dist.cluster.connection import environment, resolve_address
from pie_dist.cluster.jobs import cluster_at
from pie_dist.cluster.secrets import redact
from pie_dist.tracking.address import Tracking
from tests.support import pie
from tests.sweeps import write_spec

# No message has these letters, so any piece of a password that gets out is seen.
LETTERS = "ξψ"
awkward = st.text(st.sampled_from([*"/[]#?@ :%&=\\'\"\n1", *LETTERS]), max_size=6)
passwords = st.builds("{}ξ{}ψ{}".format, awkward, awkward, awkward)
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def shown_by(action, address):
    try:
        return repr(action(address))
    except InputError as error:
        return str(error)


def assert_hidden(text):
    assert not set(LETTERS) & set(text), text


@quick
@given(st.sampled_from(["http://", "HTTPS://", "", "//", "http:/", "postgresql://", "sqlite://"]), passwords)
@example("http://", "1/ξ")
def test_a_tracking_uri_or_a_ray_address_is_used_or_refused_without_its_password(scheme, password):
    for address in (f"{scheme}ada:{password}@127.0.0.1:1", f"{scheme}127.0.0.1:1/db?password={password}"):
        assert_hidden(shown_by(Tracking.resolve, address))
        assert_hidden(shown_by(resolve_address, address))


@quick
@given(passwords)
def test_the_password_that_was_meant_is_the_one_sent(password):
    unescaped = "x" + password.replace("%", "")
    for written, meant in ((quote(password, safe=""), password), (unescaped, unescaped)):
        tracking = Tracking.resolve(f"http://ada:{written}@127.0.0.1:1/mlflow/")
        assert tracking.uri == "http://127.0.0.1:1/mlflow"
        assert tracking.variables["MLFLOW_TRACKING_PASSWORD"] == meant


@quick
@given(st.sampled_from(["http://", ""]), passwords)
def test_a_message_loses_the_password_of_an_address_that_we_were_given(scheme, password):
    address = f"{scheme}ada:{password}@127.0.0.1:1"
    with environment({"MLFLOW_TRACKING_URI": address}):
        assert redact(f"No way to {address} today") == f"No way to {scheme}127.0.0.1:1 today"


@pytest.mark.parametrize("password", ["ξ/ψ", "ξ ψ", "[ξ#ψ?", "ξ@ψ", "12/ξ"])
def test_a_message_loses_the_password_of_any_other_url(password):
    assert redact(f"Lost postgresql://ada:{password}@db/x") == "Lost postgresql://db/x"


def test_other_text_is_left_alone():
    text = "http://host:5000 is down; see https://host/@ada, or write to ada@host"
    assert redact(text) == text


def test_a_token_is_hidden_also_when_quoted(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "01234\\56789")
    assert redact(f"{KeyError(os.environ['RAY_AUTH_TOKEN'])!r} 01234\\56789") == "KeyError('***') ***"


def test_an_at_sign_that_may_be_in_a_path_is_not_guessed_at():
    with pytest.raises(InputError, match="%40"):
        Tracking.resolve("http://127.0.0.1:1/user/ada@localhost/mlflow")


@pytest.mark.parametrize("address", ["http://ada:ξ/[ψ@127.0.0.1:1", "ada:ξ[@127.0.0.1:1", "http://ada:ξ"])
def test_a_dashboards_address_is_refused_without_its_password(address):
    with pytest.raises(InputError) as refusal, cluster_at(address):
        pass
    assert_hidden(str(refusal.value))


def test_a_stray_argument_is_not_repeated_with_its_password():
    said = pie("ui", "ada:ξ/ ψ@127.0.0.1:1", status=2).stderr
    assert "127.0.0.1:1" in said
    assert_hidden(said)


def test_a_traceback_has_no_password(tmp_path, monkeypatch):
    from pie_dist import cli

    def crash(path):
        raise RuntimeError(sys.argv[-1])

    spec = write_spec(tmp_path)
    monkeypatch.setattr("pie_dist.sweep.plan.read_spec", crash)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(sys, "argv", ["pie", "sweep", str(spec), "--tracking-uri=ada:ξ/ψ@127.0.0.1:1"])
    with pytest.raises(SystemExit) as ending:
        cli.main()
    assert "RuntimeError: --tracking-uri=127.0.0.1:1" in ending.value.code
    assert_hidden(ending.value.code)
