# Both providers are the scripted stand-in, at STAND_IN.
model_list:
  - model_name: gpt
    litellm_params: {model: openai/gpt-5, api_base: "STAND_IN/v1", api_key: provider-key}
  - model_name: claude
    litellm_params: {model: anthropic/claude-sonnet-4-5, api_base: "STAND_IN", api_key: provider-key}
litellm_settings:
  telemetry: false
  num_retries: 0
router_settings:
  num_retries: 0
  disable_cooldowns: true
general_settings:
  master_key: sk-test
