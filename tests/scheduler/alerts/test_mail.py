"""Dagu's `mail_on`, sent to a real SMTP server on loopback."""

import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from cronfp import FakeClock, run_scheduler
from tests.support.receivers import serving_mail
from tests.support.scenes import start_file, t
from tests.support.stage import Stage


def dag_text(port, to="ops@example.com", login="", step="false", on="failure"):
    return f"""
        schedule: 0 9 * * *
        mail_on: {{{on}: true}}
        smtp: {{host: 127.0.0.1, port: {port}{login}}}
        error_mail: {{from: a@example.com, to: [{to}]}}
        info_mail: {{from: a@example.com, to: info@example.com}}
        steps: ['{step}']
    """


@pytest.fixture
def serve(tmp_path, store):
    def serve(text, start="09:00", end="09:01", cues=()):
        (tmp_path / "a.yaml").write_text(text)
        run_scheduler(
            tmp_path, clock=Stage(t(start), cues=cues), until=t(end), store=store, tz="UTC"
        )

    return serve


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def tls_inbox(authority):
    def check_login(server, session, envelope, mechanism, login):
        return AuthResult(success=(login.login, login.password) == (b"me", b"s3cret"))

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with serving_mail(tls_context=context, authenticator=check_login) as inbox:
        yield inbox


def test_mail_with_no_login_uses_starttls_when_it_is_offered(serve, tls_inbox):
    serve(dag_text(tls_inbox.port))
    assert tls_inbox.was_encrypted


@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_password_goes_only_to_a_server_that_proves_who_it_is(
    serve, tls_inbox, authority, tmp_path, monkeypatch, is_trusted
):
    if is_trusted:
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    serve(dag_text(tls_inbox.port, login=", username: me, password: s3cret"))
    assert len(tls_inbox) == is_trusted


def test_a_recipient_that_is_refused_is_logged_and_the_others_get_the_mail(serve, inbox, caplog):
    serve(dag_text(inbox.port, to="nobody@example.com, ops@example.com"))
    assert len(inbox) == 1
    assert "the server refused nobody@example.com (550)" in caplog.text


def test_mail_that_nobody_took_is_sent_once_its_address_is_fixed(serve, inbox, caplog):
    serve(dag_text(inbox.port, to="nobody@example.com"))
    assert "the server refused nobody@example.com (550)" in caplog.text
    serve(dag_text(inbox.port), "09:02", "09:03")
    assert [mail["Subject"] for mail in inbox] == ["a (failed)"]


def test_a_success_is_mailed_if_that_is_asked_for(serve, inbox):
    serve(dag_text(inbox.port, step="true", on="success"))
    assert [(mail["To"], mail["Subject"]) for mail in inbox] == [
        ("info@example.com", "a (succeeded)")
    ]


def test_a_run_that_a_command_records_is_mailed_once(serve, inbox, tmp_path, store):
    def start():
        start_file(tmp_path / "a.yaml", store, FakeClock(t("10:10")))

    serve(dag_text(inbox.port), "10:00", "10:30", [(t("10:10"), start)])
    assert [mail["Subject"] for mail in inbox] == ["a (failed)"]
