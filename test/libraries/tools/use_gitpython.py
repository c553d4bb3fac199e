# /// script
# dependencies = ["gitpython"]
# ///
import tempfile
from pathlib import Path

import git

from mcp_box import mcp


@mcp.tool
def use_gitpython():
    with tempfile.TemporaryDirectory() as directory:
        origin = git.Repo.init(f"{directory}/origin")
        Path(origin.working_dir, "note").write_text("hello")
        origin.index.add(["note"])
        author, date = git.Actor("tool", "tool@example.com"), "2024-01-01T00:00:00 +0000"
        origin.index.commit(
            "Add", author=author, committer=author, author_date=date, commit_date=date
        )
        return origin.clone(f"{directory}/copy").git.log("--format=%H %s", "--stat")
