import platform
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or not Path("/sys/kernel/mm/transparent_hugepage").exists(),
    reason="needs glibc and Linux's transparent huge pages",
)

# In a process of its own, whose heap no other test has grown.
FLAGS_OF_A_NEW_TENSOR = r"""
import re, resource, sys
from pathlib import Path
import psutil, torch
from kcmc.training.memory import tune_memory

if sys.argv[1:]:
    limit = psutil.Process().memory_info().vms + int(sys.argv[1])
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
tune_memory()
tensor = torch.empty(1 << 24)
mappings = Path("/proc/self/smaps").read_text()
for start, end, flags in re.findall(r"(?ms)^(\w+)-(\w+) .*?^VmFlags:(.*?)$", mappings):
    if int(start, 16) <= tensor[-1].data_ptr() < int(end, 16):
        print(flags)
"""


def flags_of_a_new_tensor(*spare_addresses):
    command = [sys.executable, "-c", FLAGS_OF_A_NEW_TENSOR, *map(str, spare_addresses)]
    return set(subprocess.check_output(command, text=True).split())


def test_new_tensors_may_lie_on_huge_pages():
    assert "hg" in flags_of_a_new_tensor()


def test_a_limit_on_addresses_leaves_tensors_on_small_pages():
    assert flags_of_a_new_tensor(1 << 30) & {"wr", "hg"} == {"wr"}
