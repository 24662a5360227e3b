"""One image that stands in for the three that compose.yaml pulls, from this machine's programs."""

import io
import re
import subprocess
import tarfile
from pathlib import Path

from tests.support.machine import FIXTURES, missing, program

_PROGRAMS = "sh chown env grep mkdir rm setpriv sleep touch wget redis-cli redis-server weed"
_USERS = b"root:x:0:0::/:\npostgres:x:70:70::/:\nredis:x:71:71::/:\n"


def import_server_image(name):
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    postgres = found[-1].parents[1] if found else missing("PostgreSQL is not installed")
    files = {f"/bin/{each}": program(each) for each in _PROGRAMS.split()}
    own = [
        postgres / "bin" / each for each in ("initdb", "postgres", "psql", "pg_isready", "pg_dump")
    ]
    own += [postgres / "lib" / each for each in ("plpgsql.so", "dict_snowball.so")]
    linked = subprocess.run(["ldd", *files.values(), *own], capture_output=True, text=True).stdout
    own += [*re.findall(r"(/\S+) \(0x", linked), f"/usr/share/postgresql/{postgres.name}"]
    files |= {str(path): path for path in [*own, "/usr/share/zoneinfo/UTC"]}
    files["/bin/start-postgres"] = FIXTURES / "compose/start-postgres"

    changes = [f"--change=ENV PATH=/bin:{postgres}/bin", '--change=CMD ["start-postgres"]']
    command = [program("docker"), "import", *changes, "-", name]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE) as docker,
        tarfile.open(fileobj=docker.stdin, mode="w|", dereference=True, bufsize=2**20) as tar,
    ):
        for inside, source in files.items():
            tar.add(source, inside)
        tar.add("/tmp", recursive=False)
        (users := tarfile.TarInfo("etc/passwd")).size = len(_USERS)
        tar.addfile(users, io.BytesIO(_USERS))
    assert docker.returncode == 0
