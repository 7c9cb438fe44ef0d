"""The set-up scripts on a system without apt."""

import shutil

from support.project import PROJECT, Case


class WithoutApt(Case):
    def test_what_is_installed_is_used_and_what_is_missing_has_its_name_for_dnf(self):
        for name in ("tr", "git"):
            (self.work / name).symlink_to(shutil.which(name))
        script, env = PROJECT / "scripts/install-packages", {"PATH": str(self.work)}
        self.output(script, "git", "libfmt-dev", "libboost-program-options-dev", env=env)
        self.refused([script, "git", "g++", "shellcheck"], "dnf install gcc-c++ glibc-static libstdc++-static ShellCheck\n", env=env)
