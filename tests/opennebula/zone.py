"""Three real oned as one Raft zone on loopback, with encrypted monitoring."""

import shutil
import socket
import subprocess
import threading
import xml.etree.ElementTree as xml
import xmlrpc.client
from contextlib import suppress

from opennebula.cloud import Cloud
from support.project import wait_until

FLOATING = "127.0.0.9"
LEADER = "3"


class Server(Cloud):
    def __init__(self, number, first=None):
        super().__init__()
        self.number, self.address, self.first = number, f"127.0.0.1{number}", first or self
        self.copy, self.monitor_port = self.first.copy, self.first.monitor_port
        self.env["PATH"] = f"{self.first.work}/path:{self.env['PATH']}"

    def lay_out(self):
        super().lay_out()
        keys = self.first.work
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
        self.down = None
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

    def start(self):
        first = self.servers[0]
        subprocess.run("openssl genrsa -traditional -out private 2048 && openssl rsa -in private -RSAPublicKey_out -out public",
                       shell=True, cwd=first.work, check=True, capture_output=True)
        self.floating.bind((FLOATING, self.monitor_port))
        threading.Thread(target=self.relay, daemon=True).start()
        first.start()
        self.version = first.version
        for server in self.servers:
            first.call("zone.addserver", 0, f'SERVER = [ NAME = "fe{server.number}", ENDPOINT = "{server.env["ONE_XMLRPC"]}" ]')
        first.stop_oned()
        for server in self.servers[1:]:
            server.lay_out()
            for database in first.home.glob("var/one.db*"):
                shutil.copy(database, server.home / "var")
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
        wait_until(lambda: any(server.leads() for server in self.running()), 120, self.log)
        return next(server for server in self.running() if server.leads())

    def kill_leader(self):
        """The whole machine goes, with its timer. Returns once another serves."""
        self.down = self.leader()
        self.down.stop_timer()
        self.down.stop_oned()
        self.leader()

    def revive(self):
        if self.down:
            self.down.start_oned()
            self.down.start_timer()
        self.down = None

    def attempt(self, method, *arguments):
        """A follower gives up on a call that it passes on after a second, so the leader is asked."""
        return self.leader().attempt(method, *arguments)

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
