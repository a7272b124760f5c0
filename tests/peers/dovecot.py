"""A real Dovecot on loopback, with a certificate of its own, and a relay that can drop a connection."""

import imaplib
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from support import free_port, is_listening, wait_until

USER, PASSWORD = "ana", "correct horse"
CONFIG = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
mail_location = maildir:{root}/mail
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{root}/cert.pem
ssl_key = <{root}/key.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_fsync = never
default_internal_user = nobody
default_login_user = nobody
default_internal_group = nogroup
service anvil {{
  chroot =
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {starttls_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
passdb {{
  driver = passwd-file
  args = {root}/users
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup home={root}/home
}}
"""


class Dovecot:
    def __init__(self, root):
        self.root, self.port, self.starttls_port = root, free_port(), free_port()
        self.certificate = root / "cert.pem"

    def session(self):
        trust = ssl.create_default_context(cafile=self.certificate)
        session = imaplib.IMAP4_SSL("127.0.0.1", self.port, ssl_context=trust)
        session.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        session.login(USER, PASSWORD)
        return session

    def deliver(self, folder, mails):
        """Each mail is its arrival time and its text."""
        with self.session() as session:
            session.create(folder)
            for arrived, text in mails:
                assert session.append(folder, None, arrived, text.encode())[0] == "OK"


@contextmanager
def running():
    with tempfile.TemporaryDirectory(prefix="imap-") as scratch:
        server = Dovecot(Path(scratch))
        make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
        extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"]
        subprocess.run([*make.split(), *extensions], cwd=scratch, check=True, capture_output=True)
        (server.root / "users").write_text(f"{USER}:{{PLAIN}}{PASSWORD}\n")
        (server.root / "dovecot.conf").write_text(CONFIG.format(**vars(server)))
        for path in [server.root, *server.root.iterdir()]:
            shutil.chown(path, "nobody", "nogroup")
        argv = ["/usr/sbin/dovecot", "-F", "-c", server.root / "dovecot.conf"]
        with subprocess.Popen(argv, user="nobody", group="nogroup", extra_groups=[], env={}) as process:
            try:
                wait_until(lambda: is_listening(server.port), 30)
                yield server
            finally:
                process.terminate()


@contextmanager
def relay(port, allowances):
    """Passes connections on to `port`. Each is cut once it has carried its allowance of the server's bytes."""
    listener, cuts = socket.create_server(("127.0.0.1", 0)), []

    def pump(source, sink, allowance):
        with suppress(OSError):
            while data := source.recv(4096):
                if (allowance := allowance - len(data)) < 0:
                    cuts.append(source)
                    break
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def accept():
        with suppress(OSError):
            for allowance in allowances:
                client, server = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for args in ([client, server, float("inf")], [server, client, allowance]):
                    threading.Thread(target=pump, args=args, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    with listener:
        yield listener.getsockname()[1], cuts
        listener.shutdown(socket.SHUT_RDWR)
