"""The sandbox suite of langchain-tests, except where it disagrees with deepagents itself."""

import inspect

import pytest
from deepagents.backends import LocalShellBackend
from langchain_tests import integration_tests

from cairnfs.deepagents import CairnSandbox

LEFT_OUT = {
    name: reason
    for reason, names in {
        "wants relative paths from glob; the protocol says absolute": [
            "test_glob",
            "test_glob_basic_pattern",
            "test_glob_hidden_files_explicitly",
            "test_glob_with_character_class",
            "test_glob_with_question_mark",
        ],
        "wants directories from glob; the protocol says files only": ["test_glob_with_directories"],
        "wants write to refuse an existing file; the protocol says overwrite": [
            "test_write_existing_file_fails",
        ],
        "wants no slash after a directory in ls": ["test_ls_lists_nested_directories"],
        "wants a relative path refused": [
            "test_download_error_invalid_path_relative",
            "test_upload_relative_path_returns_invalid_path",
        ],
        "wants a page without its last line ending": [
            "test_aread_large_text_payload_paginated_roundtrip",
            "test_write_read_download_large_text_with_escaped_content",
            "test_awrite_aread_adownload_large_text_with_escaped_content",
        ],
        "wants a picture of 1 MiB refused": [
            "test_read_binary_file_1_mib_returns_error",
            "test_aread_binary_file_1_mib_returns_error",
        ],
        "needs a `python` among the system's programs, and 500 KiB of output uncut": [
            "test_execute_large_stdout_payload",
            "test_aexecute_large_stdout_payload",
        ],
    }.items()
    for name in names
}


class TestCairnSandbox(integration_tests.SandboxIntegrationTests):
    @property
    def sandbox_root_dir(self):
        return "/workspace/suite/"

    @pytest.fixture(scope="class")
    @classmethod
    def sandbox(cls, store):
        return CairnSandbox(store.workspace("suite"))

    @pytest.fixture(autouse=True)
    def leave_out(self, request):
        if reason := LEFT_OUT.get(request.node.name):
            pytest.skip(reason)


@pytest.mark.parametrize("name", LEFT_OUT)
async def test_deepagents_own_backend_fails_what_is_left_out(name, tmp_path):
    test = getattr(TestCairnSandbox(), name)
    backend = LocalShellBackend(root_dir=tmp_path, virtual_mode=False, inherit_env=True)
    root = [str(tmp_path)] if "sandbox_test_root" in inspect.signature(test).parameters else []
    with pytest.raises(AssertionError):
        if running := test(backend, *root):
            await running


def test_large_output_is_whole(workspace):
    result = CairnSandbox(workspace).execute("head -c 512000 /dev/zero | tr '\\0' x")
    assert (result.output, result.truncated) == ("x" * 512000, False)
