"""What OpenNebula does with a report, as docs/dev/oned.md tells it."""

import re

VALUE = r'"((?:[^"\x00-\x1f\x7f]*[^"\\\x00-\x1f\x7f])?)"'
PAIR = rf"([A-Z_]+) = {VALUE}"


def ids(text):
    """The members of a list such as 0-2,5."""
    bounds = [[int(end) for end in item.split("-")] for item in re.split("[, ]+", text.strip()) if item]
    return {member for item in bounds for member in range(item[0], item[-1] + 1)}


def listed(members):
    return ",".join(map(str, sorted(members)))


class Report:
    """The first host attribute or CORE wins, and the last MEMORY_NODE or HUGEPAGE."""

    def __init__(self, text):
        self.attributes, self.cores, self.nodes, self.pools = {}, {}, {}, {}
        assert "]]>" not in text and text.endswith("\n"), f"oned discards {text!r}"
        for line in text[:-1].split("\n"):
            if single := re.fullmatch(PAIR, line):
                self.attributes.setdefault(*single.groups())
                continue
            vector = re.fullmatch(rf"([A-Z_]+) = \[ {PAIR}(?:, {PAIR})* \]", line)
            assert vector, f"oned discards a report with {line!r}"
            fields = dict(re.findall(PAIR, line))
            node = int(fields["NODE_ID"])
            if vector[1] == "CORE":
                self.cores.setdefault((node, int(fields["ID"])), fields["CPUS"].split(","))
            elif vector[1] == "HUGEPAGE":
                self.pools[node, int(fields["SIZE"])] = fields
            else:
                self.nodes[node] = fields

    def __getitem__(self, name):
        return self.attributes[name]

    def totals(self):
        return {node: int(fields["TOTAL"]) for node, fields in self.nodes.items()}

    def offered(self, node=None):
        """The CPUs that VMs get pinned to, once ISOLCPUS is applied."""
        return {int(cpu) for (home, _), cpus in self.cores.items() for cpu in cpus
                if node in (None, home) and ":" not in cpu} - ids(self.attributes.get("ISOLCPUS", ""))

    def hazards(self):
        """What would crash or mislead oned."""
        found = []
        homes = {node for node, _ in self.cores}
        if min(self.nodes, default=0) not in homes:
            found.append("the lowest node has no core")
        found += [f"node {node} has cores and no MEMORY_NODE" for node in homes - set(self.nodes)]
        for node, fields in self.nodes.items():
            if int(fields["TOTAL"]) > 0 and not self.offered(node):
                found.append(f"node {node} has memory and no unreserved CPU")
            if sorted(map(int, fields["DISTANCE"].split())) != sorted(self.nodes):
                found.append(f"node {node}'s DISTANCE is not every node")
        cpus = [cpu.split(":")[0] for threads in self.cores.values() for cpu in threads]
        if len(cpus) != len(set(cpus)):
            found.append("a CPU is in two cores")
        return found
