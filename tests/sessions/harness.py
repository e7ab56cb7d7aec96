import os


def install(name, folder, monkeypatch, status=0):
    """A stand-in program on the PATH. The function returned gives its directory and arguments."""
    folder.mkdir(exist_ok=True)
    program, seen = folder / name, folder / f"{name}.seen"
    program.write_text(
        f"""#!/bin/sh\nprintf '%s\\0' "$(pwd -P)" "$@" > '{seen}'\nexit {status}\n"""
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return lambda: seen.read_text().split("\0")[:-1] if seen.exists() else None
