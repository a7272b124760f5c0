"""History as a source, and memories that notice changes to their code, against the real git."""

import json
import subprocess
import time

import pytest

WHY = "Round tax per line\n\nThe ledger rejects invoices whose lines do not add up, so the total is their sum."
CODE = "".join(f"def step_{number}(): return {number}\n" for number in range(10))


@pytest.fixture
def git(box):
    def git(*args):
        done = subprocess.run(["git", *args], cwd=box.project, env=box.env, capture_output=True, text=True, check=True)
        return done.stdout.strip()

    def commit(message, *flags, **files):
        for name, text in files.items():
            box.write(f"{name}.py", text)
        git("add", "--all")
        git("commit", "--allow-empty", "-m", message, *flags)
        return git("rev-parse", "HEAD")

    git("config", "--global", "user.name", "Developer")
    git("config", "--global", "user.email", "developer@shop.example")
    git("checkout", "-b", "main")
    git.commit = commit
    commit("Start", readme="")
    return git


def on_reading(box, path):
    return box.hook("pre-tool", tool_name="Read", tool_input={"file_path": str(box.project / path)})


def test_commits_that_explain_are_kept_once_with_author_files_and_link(box, git):
    git("remote", "add", "origin", "git@github.com:acme/shop.git")
    own = git.commit(WHY + "\n\nSigned-off-by: Developer <developer@shop.example>", tax=CODE)
    git.commit("Fix a typo", tax=CODE + "#")
    git.commit(WHY + " Bumped.", "--author", "dependabot[bot] <bot@github.example>")
    git.commit("Retry labels\n\nThe printer sleeps, so the first job is lost.", "--author", "Guest <guest@x.example>")
    assert box.json("ingest", "git", "--dry-run")["added"] == 3 and not box.episodes()
    assert box.json("ingest", "git")["dropped"] == {"no explanation": 1, "written by a bot": 1}
    assert box.json("ingest", "git")["added"] == 0
    assert sorted(one["trust"] for one in box.episodes()) == ["agent", "agent", "external"]
    assert box.recall("typo") and not box.hook("user-prompt", prompt="who did fix a typo in tax.py?").count("typo")
    said = on_reading(box, "tax.py")
    assert f"https://github.com/acme/shop/commit/{own}) Developer: Round tax per line. The ledger" in said
    assert "Signed-off" not in said and not on_reading(box, "readme.py")
    assert "tax.py" in box.recall("ledger invoices")[0]["text"]


def test_the_worker_follows_renames_rebases_amends_and_reverts(box, git):
    git("checkout", "-b", "tax")
    git.commit(WHY, tax=CODE)
    git.commit("Cache rates\n\nThe rate service is slow, so its answers are kept.", rates="RATES = {}")
    box.ok("ingest", "git")
    git("commit", "--amend", "-m", "Keep rates\n\nThe rate service is metered, so its answers are kept.")
    git("checkout", "main")
    git.commit("Other work", other="1")
    git("rebase", "main", "tax")
    rebased = git("rev-parse", "HEAD~")
    git("mv", "tax.py", "vat.py")
    git.commit("Rename")
    box.ok("sync")
    assert len(box.episodes()) == 2 and "metered" in on_reading(box, "rates.py")
    assert rebased in on_reading(box, "vat.py")
    for is_said in (False, True):
        git("revert", "--no-edit", "HEAD" if is_said else "HEAD~")
        box.ok("sync")
        assert ("metered" in on_reading(box, "rates.py")) == is_said


def test_a_shallow_clone_is_read_again_once_it_is_deeper(box, git):
    git.commit(WHY, tax=CODE)
    git.commit("Cache rates\n\nThe rate service is slow, so its answers are kept.", rates="RATES = {}")
    git("clone", "--depth", "1", box.project.as_uri(), str(box.home / "copy"))
    box.project = box.home / "copy"
    assert box.json("ingest", "git")["added"] == 1 and not on_reading(box, "tax.py")
    git("fetch", "--unshallow")
    box.ok("sync")
    assert "ledger" in on_reading(box, "tax.py")


def test_a_folder_without_git_or_commits_is_told_of(box):
    assert "no commit yet" in box.json("ingest", "git")["notices"][0]
    done = box.run("ingest", "git", box.home)
    assert done.returncode and "not in a git checkout" in done.stderr


def test_a_note_says_when_its_code_has_changed_and_only_then(box, git):
    files = {name: CODE.replace("step", name) for name in ("gone", "moved", "redone", "touched")}
    git.commit("Add", **files, calls="def round_tax(): pass\ndef keep_total(): pass\n")
    box.write("../shop/.git/info/exclude", "local.py")
    subjects = ["gone.py", "moved.py", "redone.py", "touched.py", "round_tax", "keep_total", "local.py"]
    ids = {
        name: box.json("remember", f"The courier quota {at} is set in {name}.")["id"]
        for at, name in enumerate(subjects)
    }
    box.ok("sync")
    git("rm", "gone.py")
    git("mv", "moved.py", "there.py")
    git.commit("Change", redone="pass\n", touched=files["touched"] + "#\n", calls="def keep_total(): pass\n")
    box.ok("sync")
    labels = {name: "".join(box.json("why", id)["labels"]).rpartition(" ")[2] for name, id in ids.items()}
    assert list(labels.values()) == ["deleted", "renamed", "rewritten", "", "deleted", "", ""]
    assert "since renamed to there.py" in box.ok("why", ids["moved.py"])
    assert "stale: code since deleted" in box.hook("user-prompt", prompt="is the courier quota set in gone.py?")
    assert not box.recall("courier quota")[0]["labels"]
    assert sum(one["action"] == "stale" for one in box.json("curate", "--dry-run")["findings"]) == 4
    box.ok("erase", "--matching", "there.py", "--yes")
    assert b"there.py" not in (box.store / "memory.db").read_bytes()
    git("reset", "--hard", "HEAD~")
    box.ok("sync")
    assert not any(one["labels"] for one in box.episodes())


@pytest.mark.parametrize("merge", [["--no-ff", "--no-commit"], ["--squash"]])
def test_what_a_branch_settled_is_marked_elsewhere_until_it_is_merged(box, git, merge):
    def is_marked():
        box.ok("sync")
        said = box.hook("user-prompt", prompt="which courier carries the December parcels?")
        assert "DHL" in said
        return "unmerged, on dhl" in said

    git.commit("Add", courier=CODE)
    git("checkout", "-b", "dhl")
    git.commit("One", courier=CODE + "DHL = 1\n")
    git.commit("Two", courier=CODE + "DHL = 2\n")
    box.ok("remember", "The courier DHL carries the December parcels.", "--branch", "dhl")
    assert not is_marked()
    git("checkout", "main")
    git.commit("Meanwhile", courier="import rates\n" + CODE)
    assert is_marked()
    git("merge", *merge, "dhl")
    git.commit("Use DHL")
    git("branch", "-D", "dhl")
    assert not is_marked()


def test_the_demo_shows_a_commit_and_a_stale_note(box):
    *_, commit, stale = json.loads(box.ok("demo", "--json"))["steps"]
    assert "64 KB" in commit["text"] and "stale: code since deleted" in stale["text"]


@pytest.mark.parametrize("form", ["merge", "squashed", "several"])
def test_each_form_of_revert_retires_until_it_is_discarded(box, git, form):
    git("checkout", "-b", "tax")
    first = git.commit(WHY, tax=CODE)
    git("checkout", "main")
    git("merge", "--no-ff", "--no-edit", "tax")
    other = git.commit("Other work", other="1")
    box.ok("ingest", "git")
    if form == "merge":
        git("revert", "--no-edit", "-m", "1", "HEAD~")
    elif form == "squashed":
        git.commit('Revert "Round tax per line" (#13)\n\nReverts acme/shop#12')
    else:
        git.commit(f"Undo both\n\nThis reverts commit {other}.\nThis reverts commit {first}.")
    box.ok("sync")
    assert "ledger" not in on_reading(box, "tax.py")
    git("reset", "--hard", "HEAD~")
    box.ok("sync")
    assert "ledger" in on_reading(box, "tax.py")


def test_a_partial_revert_retires_nothing(box, git):
    git.commit(WHY, tax=CODE)
    git.commit('Revert "Round tax per line" for gift cards only', cards="1")
    box.ok("ingest", "git")
    assert "ledger" in on_reading(box, "tax.py")


def test_a_file_keeps_its_commit_through_branches_a_squash_and_an_export(box, git):
    git("checkout", "-b", "tax")
    git.commit(WHY, tax=CODE)
    box.ok("ingest", "git")
    git.commit("Review", tax=CODE + "LIMIT = 3\n")
    git("checkout", "main")
    git("merge", "--squash", "tax")
    git.commit("Tax")
    git("branch", "-D", "tax")
    box.ok("sync")
    said = on_reading(box, "tax.py")
    assert "ledger" in said and "unmerged" not in said
    git("checkout", "-b", "vat")
    git("mv", "tax.py", "vat.py")
    git.commit("Rename")
    for branch, path in [("vat", "vat.py"), ("main", "tax.py"), ("vat", "vat.py")]:
        git("checkout", branch)
        box.ok("sync")
        assert "ledger" in on_reading(box, path)
    export = box.write("../all.jsonl", box.ok("export"))
    box.ok("wipe-channel", "git", "--yes")
    box.ok("import", export)
    assert "ledger" in on_reading(box, "vat.py")


def test_a_rewritten_function_marks_its_note_until_that_is_confirmed(box, git):
    body = "def round_tax():\n    first = 1\n    second = 2\n    return first\n\n"
    git.commit("Add", tax=body + CODE, calls="round_tax()\n", old="pass\n")
    note = box.json("remember", "The ledger needs round_tax to round each line.")["id"]
    removal = box.json("remember", "We removed old.py, since nothing calls it.")["id"]
    box.ok("sync")
    git("rm", "old.py")
    git.commit("Redo", tax="def round_tax():\n    return ledger.total()\n\n" + CODE)
    box.ok("sync")
    assert box.json("why", note)["labels"] == ["stale: code since rewritten"]
    assert not box.json("why", removal)["labels"]
    time.sleep(1.1)  # Git dates commits to the second.
    box.ok("reinforce", note)
    box.ok("sync")
    assert not box.json("why", note)["labels"]


def test_a_commit_that_comes_back_from_a_vault_is_still_a_commit(box, git):
    git("remote", "add", "origin", "git@github.com:acme/shop.git")
    git.commit(WHY, tax=CODE)
    box.ok("ingest", "git")
    box.ok("export", "--format", "markdown", "-o", box.home / "vault")
    box.ok("wipe-channel", "git", "--yes")
    box.ok("import", box.home / "vault")
    assert [one["channel"] for one in box.episodes()] == ["git"]


def test_a_revert_counts_on_its_own_branch_until_it_is_merged(box, git):
    git.commit(WHY, tax=CODE)
    box.ok("ingest", "git")
    git("checkout", "-b", "without")
    git("revert", "--no-edit", "HEAD")
    box.ok("sync")
    assert "ledger rejects" not in on_reading(box, "tax.py")
    git("checkout", "-b", "child")
    git.commit("Go on", other="")
    box.ok("sync")
    assert "ledger rejects" not in on_reading(box, "tax.py")
    git("checkout", "main")
    box.ok("sync")
    assert "ledger rejects" in on_reading(box, "tax.py")
    git("merge", "--squash", "without")
    git.commit("Go back to totals")
    box.ok("sync")
    assert "ledger rejects" not in on_reading(box, "tax.py")


def test_each_worktree_has_its_own_stale_marks_and_finds_a_files_commit(box, git):
    git.commit(WHY, tax=CODE)
    box.ok("ingest", "git")
    box.ok("remember", "tax.py must never see a negative amount.")
    box.ok("sync")
    main, other = box.project, box.project / ".claude/worktrees/try"
    git("worktree", "add", "-b", "try", str(other))
    assert "ledger rejects" in on_reading(box, ".claude/worktrees/try/tax.py")
    git("-C", str(other), "rm", "tax.py")
    git("-C", str(other), "commit", "-m", "Try")
    for box.project in (other, main, other):
        box.ok("sync")
    for box.project, is_stale in [(main, False), (other, True)]:
        said = box.hook("user-prompt", prompt="may tax.py see a negative amount?")
        assert "never see" in said and ("stale" in said) == is_stale
        assert ("stale" in box.ok("recall", "negative amount")) == is_stale


def test_a_files_commit_is_that_of_the_worktree_that_reads_it(box, git):
    git.commit(WHY, tax=CODE)
    main, trial, release = box.project, box.home / "trial", box.home / "release"
    git("worktree", "add", "-b", "trial", str(trial))
    git("worktree", "add", "-b", "release", str(release))
    box.ok("ingest", "git")
    box.project = trial
    git.commit("Round totals\n\nWe round the total because the new ERP wants one figure.", tax=CODE + "TOTAL = 1\n")
    box.ok("sync")
    assert "new ERP" in on_reading(box, "tax.py")
    box.project = main
    said = on_reading(box, "tax.py")
    assert "ledger rejects" in said and "ERP" not in said and "changed since" not in said
    git("revert", "--no-edit", "HEAD")
    box.ok("sync")
    assert "ledger rejects" not in on_reading(box, "tax.py")
    box.project = release
    said = on_reading(box, "tax.py")
    assert "ledger rejects" in said and "reverted on another branch" in said and "changed since" not in said


@pytest.mark.parametrize("way", ["merge", "cherry-pick"])
def test_a_commit_from_another_worktree_counts_in_both_once_both_have_it(box, git, way):
    git.commit(WHY, tax=CODE)
    main, trial = box.project, box.home / "trial"
    git("worktree", "add", "-b", "trial", str(trial))
    box.ok("ingest", "git")
    box.project = trial
    git.commit("Round totals\n\nWe round the total because the new ERP wants one figure.", tax=CODE + "TOTAL = 1\n")
    box.ok("sync")
    box.project = main
    if way == "cherry-pick":
        git.commit("Other work", other="")
    git(way, "trial")
    box.ok("sync")
    for box.project in (main, trial):
        said = on_reading(box, "tax.py")
        assert "new ERP" in said and "changed since" not in said


def test_a_users_settings_a_stash_and_a_detached_head_change_nothing(box, git):
    git("config", "--global", "color.grep", "always")
    git("config", "--global", "log.showRoot", "false")
    git.commit(WHY, "--amend", "--author", "user <developer@shop.example>", tax=CODE)
    box.ok("ingest", "git")
    assert "someone called user: Round tax" in on_reading(box, "tax.py")
    git("checkout", "--detach")
    git.commit("Cache rates\n\nThe rate service is slow, so its answers are kept.", rates="RATES = {}")
    box.ok("sync")
    assert "unmerged" in on_reading(box, "rates.py")
    box.write("rates.py", "# Half done.")
    git("stash")
    git("checkout", "main")
    box.ok("sync")
    assert not box.recall("rate service")


def test_a_checkout_that_git_refuses_is_reported(box, git):
    box.ok("ingest", "git")
    box.env["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"
    assert "safe.directory" in box.run("sync").stderr


def test_a_clone_without_trees_gives_its_messages(box, git):
    git.commit(WHY, tax=CODE)
    git.commit("Tidy", tax="")
    git("config", "uploadpack.allowFilter", "true")
    git("clone", "--filter=tree:0", "--no-checkout", box.project.as_uri(), str(box.home / "thin"))
    box.project = box.home / "thin"
    box.ok("ingest", "git")
    assert box.recall("ledger invoices")


def test_an_ssh_alias_and_a_separate_git_folder_lead_to_the_same_project(box, git):
    (box.home / ".ssh").mkdir()
    (box.home / ".ssh/config").write_text("Host work\n  HostName github.com\n")
    git("remote", "add", "origin", "git@work:acme/shop.git")
    git.commit(WHY, tax=CODE)
    box.ok("ingest", "git")
    assert "https://github.com/acme/shop/commit/" in on_reading(box, "tax.py")
    git("remote", "remove", "origin")
    git("init", "--separate-git-dir", str(box.home / "store.git"))
    git("worktree", "add", str(box.home / "hotfix"))
    box.ok("sync")
    box.project = box.home / "hotfix"
    assert box.json("status")["group_id"] == "shop"


def test_an_instruction_that_names_removed_code_is_stale(box, git):
    lines = ["Round with `round_tax`.", "See old.py for rates.", "Call `step_1` first.", "Write plan.py one day."]
    box.write("CLAUDE.md", "\n".join(lines))
    git.commit("Add tax", tax=CODE + "def round_tax(): pass\n", old="")
    assert box.json("curate", "--dry-run")["findings"] == []
    git("rm", "old.py")
    git.commit("Tidy", tax=CODE)
    stale = [(one["id"], one["other"]) for one in box.json("curate", "--dry-run")["findings"]]
    assert stale == [("CLAUDE.md:1", "round_tax"), ("CLAUDE.md:2", "old.py")]
