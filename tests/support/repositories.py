"""Git repositories that a test makes with the real git."""

import os
import subprocess


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "-b", "main")

    def git(self, *arguments, stdin=None):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@envd.test", *arguments]
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(
            command, cwd=self.path, env=env, input=stdin, check=True, capture_output=True, text=True
        )
        return done.stdout.strip()

    def commit(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            (self.path / name).write_text(text)
            self.git("add", name)
        self.git("commit", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    def add_submodule(self, url, commit):
        self.git("update-index", "--add", "--cacheinfo", f"160000,{commit},third/lib")
        return self.commit({".gitmodules": f'[submodule "a.name"]\n\tpath = third/lib\n\turl = {url}\n'})


def git(folder, *words):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    subprocess.run(["git", "-C", folder, *identity, *words], check=True, capture_output=True)


def commit_all(folder, tag=None):
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "-m", "work")
    if tag:
        git(folder, "tag", "-a", tag, "-m", tag)
