package backstop.rules.unlisted_tool_test

import data.backstop.rules.unlisted_tool

_call(setting, guessed) := {"settings": {"unlisted_tools": setting}, "call": {"name": "wire", "role_guessed": guessed}}

test_a_guessed_role_is_denied if count(unlisted_tool.deny) == 1 with input as _call("block", true)

test_a_declared_role_passes if unlisted_tool.deny == set() with input as _call("block", false)

test_guessing_is_the_default if unlisted_tool.deny == set() with input as _call("guess", true)
