package wire

import (
	"encoding/json"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// Gateways take their own members in every API that they serve, so there is one list.
var routingMembers = []string{
	// Anthropic and OpenAI
	"inference_geo", "prompt_cache_retention",
	// OpenRouter and Vercel
	"provider", "models", "route", "preset", "providerOptions",
	// LiteLLM, which can also tie a user to a region
	"user", "tags", "disable_fallbacks", "no-log", "custom_llm_provider",
	"api_base", "base_url", "api_key", "aws_region_name", "vertex_location",
}

// Routing is the members of a request that say where its conversation may go and who
// may keep it. They must bind any other request that holds the conversation.
type Routing = map[string]json.RawMessage

// RoutingOf never returns nil.
func RoutingOf(root jsondoc.Value) Routing {
	root = root.Fork() // a member of another type is for the upstream to refuse
	routing := Routing{}
	for _, name := range routingMembers {
		if value := root.Get(name); value.Exists() {
			routing[name] = value.Raw()
		}
	}
	if store := root.Get("store"); store.Kind() == jsondoc.Bool && !store.Bool() {
		routing["store"] = store.Raw()
	}
	// LiteLLM routes by a list of tags. Other metadata labels one request, and OpenAI takes it only with "store".
	for _, name := range []string{"metadata", "litellm_metadata"} {
		if tags := root.Get(name).Get("tags"); tags.Kind() == jsondoc.Array {
			routing[name] = jsondoc.NewObject(jsondoc.Set("tags", tags.Raw()))
		}
	}
	return routing
}
