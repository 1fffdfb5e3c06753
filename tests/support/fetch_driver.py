"""Runs drive_fetch in a bare environment, where it may reach 127.0.0.1 and nothing else."""

import json
import subprocess


class Driver:
    def __init__(self, build_dir, folder):
        self.program, self.folder = build_dir / "tests" / "drive_fetch", folder
        self.env = {
            "HOME": str(folder / "user"),
            "ENVD_SYSROOT": str(folder / "system"),
            "ENVD_ALLOW_HOSTS": "127.0.0.1",
            "PATH": str(folder / "bin"),
        }

    def start(self, steps, options=None, env=None, threads=1):
        job = json.dumps({"options": options or {}, "threads": threads, "steps": steps}, default=str)
        env = {**self.env, **(env or {})}
        return subprocess.Popen([self.program, job], env=env, cwd=self.folder, stdout=subprocess.PIPE)

    @staticmethod
    def finish(process):
        try:
            output = process.communicate(timeout=60)[0]
        finally:
            process.kill()
        assert process.returncode == 0
        return json.loads(output)

    def job(self, steps, **how):
        results = self.finish(self.start(steps, **how))
        assert len(results) == len(steps)
        return results

    def __call__(self, do, options=None, env=None, **step):
        return self.job([{"do": do, **step}], options=options, env=env)[0]

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path


def failure(result):
    return result.get("status"), result.get("code")
