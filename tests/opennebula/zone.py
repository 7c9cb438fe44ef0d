"""Three real oned as one Raft zone on loopback, with encrypted monitoring.

Each has a database in one MariaDB. With SQLite, the followers of 7.4.0 lose log records.
"""

import shutil
import socket
import subprocess
import threading
import xml.etree.ElementTree as xml
import xmlrpc.client
from contextlib import suppress

from opennebula.cloud import Cloud
from support.project import wait_until
from support.sshd import free_port

FLOATING = "127.0.0.9"
LEADER = "3"


class Server(Cloud):
    def __init__(self, number, first=None):
        super().__init__()
        self.number, self.address, self.first = number, f"127.0.0.1{number}", first or self
        self.copy, self.monitor_port = self.first.copy, self.first.monitor_port
        self.database_port = first.database_port if first else free_port()
        self.env["PATH"] = f"{self.first.work}/path:{self.env['PATH']}"

    def lay_out(self):
        super().lay_out()
        keys = self.first.work
        self.configure("oned.conf", {r"(?m)^DB = \[[^]]*\]": f'DB = [ BACKEND = "mysql", SERVER = "127.0.0.1", PORT = {self.database_port}, '
                                                             f'USER = "root", PASSWD = "none", DB_NAME = "fe{self.number}" ]'})
        self.configure("monitord.conf", {
            r'\bADDRESS *= ".*"': f'ADDRESS = "{self.address}"', r'MONITOR_ADDRESS *= ".*"': f'MONITOR_ADDRESS = "{FLOATING}"',
            r'PUBKEY *= ""': f'PUBKEY = "{keys}/public"', r'PRIKEY *= ""': f'PRIKEY = "{keys}/private"'})

    def leads(self):
        with suppress(OSError, xmlrpc.client.Error):
            succeeded, status = self.attempt("zone.raftstatus")
            return succeeded and xml.fromstring(status).findtext("STATE") == LEADER and self.attempt("hostpool.info")[0]
        return False


class Zone(Cloud):
    """Stands for the zone as one cloud. Its files and commands are those of the last server, which is never killed."""

    def __init__(self):
        first = Server(0)
        self.servers = [first, Server(1, first), Server(2, first)]
        self.down = self.leading = None
        self.floating = socket.socket(type=socket.SOCK_DGRAM)

    def __getattr__(self, name):
        return getattr(self.servers[-1], name)

    def relay(self):
        """In place of the floating address. All but the leader drop what they get."""
        with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as sender:
            while True:
                message = self.floating.recv(65536)
                for server in self.servers:
                    sender.sendto(message, (server.address, self.monitor_port))

    def start_database(self):
        """Returns the options of its clients."""
        first = self.servers[0]
        data = f"--no-defaults --datadir={first.work}/database --innodb-flush-log-at-trx-commit=0"
        first.run("sh", "-c", f"mariadb-install-db {data} --skip-test-db")
        first.spawn("/usr/sbin/mariadbd", *data.split(), f"--socket={first.work}/socket", "--skip-grant-tables",
                    "--bind-address=127.0.0.1", f"--port={first.database_port}", "--max-connections=500")
        wait_until((first.work / "socket").exists, what=first.log)
        return f"--no-defaults --socket={first.work}/socket"

    def start(self):
        first = self.servers[0]
        subprocess.run("openssl genrsa -traditional -out private 2048 && openssl rsa -in private -RSAPublicKey_out -out public",
                       shell=True, cwd=first.work, check=True, capture_output=True)
        self.floating.bind((FLOATING, self.monitor_port))
        threading.Thread(target=self.relay, daemon=True).start()
        client = self.start_database()
        first.start()
        self.version = first.version
        for server in self.servers:
            first.call("zone.addserver", 0, f'SERVER = [ NAME = "fe{server.number}", ENDPOINT = "{server.env["ONE_XMLRPC"]}" ]')
        first.stop_oned()
        for server in self.servers[1:]:
            server.lay_out()
            first.run("bash", "-eo", "pipefail", "-c", f"mariadb {client} -e 'CREATE DATABASE fe{server.number}'; "
                                                       f"mariadb-dump {client} fe0 | mariadb {client} fe{server.number}")
            for folder in ("var/.one", "var/datastores"):
                shutil.copytree(first.home / folder, server.home / folder, dirs_exist_ok=True)
        for server in self.servers:
            # The last waits longest for a leader, so it never becomes one.
            server.configure("oned.conf", {r"SERVER_ID *= -1": f"SERVER_ID = {server.number}",
                                           r"ELECTION_TIMEOUT_MS *= \d+": f"ELECTION_TIMEOUT_MS = {600_000 if server.number == 2 else 5000}"})
            server.start_oned(waits=False)
        self.leader()

    def running(self):
        return [server for server in self.servers if server is not self.down]

    def leader(self):
        def find():
            self.leading = next((server for server in self.running() if server.leads()), None)
            return self.leading
        wait_until(find, 120, self.log)
        return self.leading

    def kill_leader(self):
        """The whole machine goes, with its timer. Returns once another serves."""
        self.down = self.leader()
        self.down.stop_timer()
        self.down.stop_oned()
        self.leader()

    def revive(self):
        if self.down:
            self.down.start_oned(waits=False)
            wait_until(lambda: self.down.run("onehost", "list", status=None).lstrip().startswith("ID"), what=self.log)
            self.down.start_timer()
        self.down = None
        self.leader()

    def attempt(self, method, *arguments):
        """A follower gives up on a call that it passes on after a second, so the leader is asked."""
        return self.leading.attempt(method, *arguments)

    def add_settings(self, text):
        for server in self.servers:
            server.add_settings(text)

    def updates(self):
        """How many the timers have made."""
        return sum((server.work / "log").read_text().count("updated to") for server in self.servers)

    def alive(self):
        return all(server.alive() for server in self.running())

    def log(self):
        return "".join(server.log() for server in self.servers)

    def close(self):
        self.floating.close()
        for server in reversed(self.servers):
            server.close()
