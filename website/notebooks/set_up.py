# Run this cell first. It gets the stepgemm program and a compiler, unless they are there already.
import os
import platform
import shutil
import subprocess
import urllib.request
import zipfile
from pathlib import Path

WHEEL = ""  # a URL or a path. Without one, a wheel must lie beside this notebook
course = Path("stepgemm-course/stepgemm").absolute()
os.environ["PATH"] += f"{os.pathsep}{course / 'bin'}"

if not shutil.which("stepgemm"):
    beside = sorted(Path().glob(f"stepgemm-*{platform.machine()}.whl"))
    wheel = str(beside[-1]) if beside else WHEEL.replace("{machine}", platform.machine())
    if platform.system() != "Linux" or not wheel:
        raise RuntimeError("This needs Linux, and a wheel of stepgemm: upload one, or set WHEEL.")
    with zipfile.ZipFile(
        urllib.request.urlretrieve(wheel)[0] if "://" in wheel else wheel
    ) as files:
        files.extractall(course.parent)
    (course / "bin/stepgemm").chmod(0o755)


def doctor() -> subprocess.CompletedProcess[str]:
    return subprocess.run(["stepgemm", "doctor"], capture_output=True, text=True)


# The emulator compiles each kernel with g++ 12 or later, and Ubuntu 22.04 comes with 11.
if "needs GCC" in doctor().stdout:
    apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "-n", "apt-get"]
    subprocess.run([*apt, "-qq", "update"], check=True)
    subprocess.run([*apt, "-qq", "install", "g++-12"], check=True, stdout=subprocess.DEVNULL)

report = doctor()
print(report.stdout)
report.check_returncode()
SOURCES = Path(report.stdout.splitlines()[0].removeprefix("sources").strip())
