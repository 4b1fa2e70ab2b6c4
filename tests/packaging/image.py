"""The action's image, built and run by buildah, so that no Docker engine or registry is needed."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
STORE = ROOT / ".tools" / "image"
DEBIAN, NODE = "trixie", "24"
BASE = f"localhost/node-stand-in:{NODE}-{DEBIAN}"

# What Debian's slim images set. Without it, times and sizes here would not be like GitHub's.
_SLIM = {
    "etc/dpkg/dpkg.cfg.d/slim": "force-unsafe-io\n"
    + "".join(f"path-exclude /usr/share/{name}/*\n" for name in ("doc", "info", "locale", "man")),
    "etc/apt/apt.conf.d/slim": 'Acquire::Languages "none";\n'
    'Dir::Cache::pkgcache "";\nDir::Cache::srcpkgcache "";\n'
    'DPkg::Post-Invoke { "rm -f /var/cache/apt/archives/*.deb"; };\n',
}
# A machine behind a proxy reaches its packages only with its own certificates.
_CERTIFICATES = "/etc/machine-certificates.pem"
_TRUST = ("SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")


def buildah_command(*args):
    return ["buildah", "--root", STORE / "layers", "--runroot", STORE / "run", *args]


def buildah(*args):
    done = subprocess.run(buildah_command(*args), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout.strip()


def make_base():
    """A stand-in for `node:24-trixie-slim`: minimal Debian, with Node and npm in /usr/local/bin."""
    if BASE in buildah("images", "--format", "{{.Name}}:{{.Tag}}").split():
        return
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "root")
        subprocess.run(["debootstrap", "--variant=minbase", DEBIAN, root], check=True)
        for leftover in ("var/cache/apt", "var/lib/apt/lists", "usr/share/doc", "usr/share/locale"):
            shutil.rmtree(root / leftover)
        for name, text in _SLIM.items():
            (root / name).write_text(text)
        _add_node(root)
        shutil.copy("/etc/ssl/certs/ca-certificates.crt", f"{root}{_CERTIFICATES}")
        container = buildah("from", "scratch")
        buildah("add", container, root, "/")
    env = ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]
    env += [f"{name}={_CERTIFICATES}" for name in _TRUST]
    buildah("config", *(f"--env={pair}" for pair in env), "--cmd=node", container)
    buildah("commit", "--rm", container, BASE)


def _add_node(root):
    create = ["micromamba", "create", "-qy", "--always-copy", "-c", "conda-forge"]
    subprocess.run([*create, "-p", root / "opt/node", f"nodejs={NODE}"], check=True)
    for program in ("node", "npm", "npx"):
        (root / "usr/local/bin" / program).symlink_to(f"/opt/node/bin/{program}")


def build(tag, dockerfile=ROOT / "Dockerfile"):
    make_base()
    options = ["--pull-never", "--isolation=chroot", "--from", BASE]
    buildah("bud", *options, "--file", dockerfile, "--tag", tag, ROOT)


def entrypoint(tag):
    return json.loads(buildah("inspect", "--type=image", tag))["OCIv1"]["config"]["Entrypoint"]


def run(tag, command, *, mounts=None, env=None, workdir="/"):
    """Run `command` in a throw-away container, which shares this thread's network."""
    container = buildah("from", "--pull-never", tag)
    options = [f"--volume={host}:{inside}" for inside, host in (mounts or {}).items()]
    options += [f"--env={name}={value}" for name, value in (env or {}).items()]
    options += ["--isolation=chroot", f"--workingdir={workdir}"]
    try:
        return subprocess.run(
            buildah_command("run", *options, container, "--", *command),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    finally:
        buildah("rm", container)


def remove(tag):
    buildah("rmi", tag)
    buildah("rmi", "--prune")
