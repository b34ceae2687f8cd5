import pytest

pytest.register_assert_rewrite("tests.agent.computer.shell_contract")
