"""Reads a repository over HTTP, with nobody's credentials or configuration."""

import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

CHECKOUT = "checkout"


def find_commit(url: str, ref: str) -> str:
    listing = _git("ls-remote", "--", url, ref, f"{ref}^{{}}")
    refs = {name: commit for commit, name in map(str.split, listing.splitlines())}
    # In pip's order. `^{}` is the commit behind an annotated tag.
    for name in (f"refs/heads/{ref}", f"refs/tags/{ref}", ref):
        if commit := refs.get(f"{name}^{{}}") or refs.get(name):
            return commit
    if re.fullmatch(r"[0-9a-fA-F]{4,64}", ref):
        _clone(url)
        if commit := _commit_in_clone(ref):
            return commit
    sys.exit(f'The repository has no branch, tag or commit "{ref}".')


def archive(url: str, commit: str) -> Path:
    """The checkout keeps its history, from which many projects take their version."""
    _clone(url)
    if not _commit_in_clone(commit):
        # No branch leads to it, as with a pull request.
        _git("-C", CHECKOUT, "fetch", "--quiet", "origin", commit)
    _git("-C", CHECKOUT, "checkout", "--quiet", "--detach", commit)
    _git("-C", CHECKOUT, "submodule", "update", "--quiet", "--init", "--recursive")
    path = Path("checkout.tar")
    with tarfile.open(path, "w") as tar:
        tar.add(CHECKOUT)
    return path


def snapshot(url: str, commit: str, subdirectory: str, top_folder: str) -> Path:
    """A directory's tracked files, as a tar.gz. No .gitignore applies to those, so none is kept."""
    _git("init", "--quiet", CHECKOUT)
    _git("-C", CHECKOUT, "remote", "add", "--", "origin", url)
    _git("-C", CHECKOUT, "fetch", "--quiet", "--depth=1", "origin", commit, check=False)
    if not _commit_in_clone(commit):
        # Not every server hands out a single commit.
        _git("-C", CHECKOUT, "fetch", "--quiet", "--tags", "origin")
    _git("-C", CHECKOUT, "checkout", "--quiet", "--detach", commit)
    root = Path(CHECKOUT, subdirectory).absolute()
    if not root.is_dir() or root.resolve() != Path(CHECKOUT).resolve() / subdirectory:
        sys.exit(f'The repository has no directory "{subdirectory}".')
    _git("-C", str(root), "submodule", "update", "--quiet", "--init", "--recursive", ".")

    def keep(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if os.path.basename(member.name) in (".git", ".gitignore") else member

    path = Path("snapshot.tar.gz")
    with tarfile.open(path, "w:gz", compresslevel=1) as tar:
        tar.add(root, top_folder, filter=keep)
    return path


def _clone(url: str) -> None:
    _git("clone", "--quiet", "--filter=blob:none", "--no-checkout", "--", url, CHECKOUT)


def _commit_in_clone(ref: str) -> str:
    return _git("-C", CHECKOUT, "rev-parse", "-q", "--verify", f"{ref}^{{commit}}", check=False)


def _git(*arguments: str, check: bool = True) -> str:
    variables = {
        **os.environ,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
        # Also for submodules and redirects.
        "GIT_ALLOW_PROTOCOL": "http:https",
    }
    if bundle := os.environ.get("SSL_CERT_FILE"):
        variables["GIT_SSL_CAINFO"] = bundle
    done = subprocess.run(["git", *arguments], env=variables, stdout=subprocess.PIPE, text=True)
    if check and done.returncode != 0:
        sys.exit(done.returncode)
    return done.stdout.strip()
