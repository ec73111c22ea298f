"""The `count-the-loads` command."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from course_utils import settings
from course_utils.doctor import examine
from course_utils.measure.origin import use_recording
from course_utils.measure.record import record
from course_utils.measure.recordings import RecordingError

WORKING_FOLDER = Path("count-the-loads-lessons")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0].startswith("-") and words[0] not in ("-h", "--help"):
        words.insert(0, "lab")
    parser = _parser()
    options, for_jupyter = parser.parse_known_args(words)
    if options.command == "lab" and options.port:
        for_jupyter += ["--port", str(options.port)]
    if for_jupyter and options.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(for_jupyter)}")
    try:
        if options.command == "doctor":
            findings = examine()
            print("\n".join(map(str, findings)))
            return int(any(finding.state == "problem" for finding in findings))
        folder = options.folder or (Path() if settings.lessons(Path()) else WORKING_FOLDER)
        if options.command == "record":
            notebooks = settings.pick_lessons(folder, options.lessons)
            to = options.to or folder / settings.OWN_RECORDINGS
            return int(not record(notebooks, to, options.jobs))
        copy_lessons(folder)
        return _lab(folder, options.recording, for_jupyter) if options.command == "lab" else 0
    except (OSError, RecordingError) as error:
        print(f"count-the-loads: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "count-the-loads",
        description="A course on why GPU kernels are fast or slow. With no command, it runs `lab`.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    where = f"the working folder (default: here if it holds the lessons, else {WORKING_FOLDER})"

    lab = commands.add_parser(
        "lab",
        help="copy the lessons to a working folder, and open JupyterLab there",
        epilog="Other options, such as --no-browser, go to JupyterLab. Write them as --name=value.",
    )
    lab.add_argument("folder", nargs="?", type=_path, help=where)
    lab.add_argument("--port", type=_positive)
    lab.add_argument("--recording", metavar="GPU", help="show this GPU's recording, such as H200")

    copy = commands.add_parser("copy", help="only copy the lessons; no file is ever overwritten")
    copy.add_argument("folder", type=_path)

    commands.add_parser(
        "doctor", help="say what this machine can do, and how to mend what it lacks"
    )

    recorder = commands.add_parser("record", help="run the lessons on this GPU and save the times")
    recorder.add_argument("folder", nargs="?", type=_path, help=where)
    recorder.add_argument("--lessons", nargs="*", default=[], metavar="NN", help="default: all")
    recorder.add_argument("--to", type=_path, help="default: recordings, in the working folder")
    recorder.add_argument("--jobs", type=_positive, default=1, help="lessons to run at once")
    return parser


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _positive(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def copy_lessons(folder: Path) -> None:
    """Copy the lessons and solutions that `folder` lacks, and leave every file that it has."""
    copied, kept = 0, []
    for source in [*settings.lessons(), *sorted(settings.NOTEBOOKS.glob("solutions/*.py"))]:
        name = source.relative_to(settings.NOTEBOOKS)
        target, content = folder / name, source.read_bytes()
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with target.open("xb") as file:
                file.write(content)
            copied += 1
        except FileExistsError:
            if not target.is_file() or target.read_bytes() != content:
                kept.append(str(name))
    print(f"The lessons are in {folder.resolve()} ({copied} files copied).")
    if kept:
        print(f"Kept your own {', '.join(kept)}. For a fresh copy of one, rename yours first.")


def _lab(folder: Path, recording: str | None, for_jupyter: Sequence[str]) -> int:
    os.chdir(folder)
    if recording:
        use_recording(recording)
    command = [sys.executable, "-m", "jupyterlab", settings.lessons(Path())[0].name]
    if not any(option.startswith(("--ip", "--ServerApp.ip")) for option in for_jupyter):
        command.append("--ip=127.0.0.1")
    if os.name == "nt":
        return subprocess.call([*command, *for_jupyter])
    if os.geteuid() == 0 and "--allow-root" not in for_jupyter:  # as in a container
        command.append("--allow-root")
    sys.stdout.flush()
    os.execv(sys.executable, [*command, *for_jupyter])
