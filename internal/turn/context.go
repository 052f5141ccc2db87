package turn

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// MostContextBytes bounds what the application says of a request.
const MostContextBytes = 8 << 10

// ReadContext checks what the application says of a request, and returns it on one line.
func ReadContext(written []byte) (string, error) {
	if len(written) > MostContextBytes {
		return "", fmt.Errorf("is over %d KB", MostContextBytes>>10)
	}
	value := jsontext.Value(slices.Clone(written))
	if err := value.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false)); err != nil || value.Kind() != '{' {
		return "", errors.New("must be one JSON object in UTF-8, with each key once")
	}
	root, err := jsondoc.Parse(value)
	if err != nil {
		return "", err
	}
	for name, member := range root.Members() {
		allIDs := !slices.ContainsFunc(slices.Collect(member.Children()), func(id jsondoc.Value) bool { return id.Scalar() == "" })
		switch {
		case !member.Exists():
		case name == "customer_ids" && (member.Kind() != jsondoc.Array || !allIDs):
			return "", errors.New("must have a list of ids as its customer_ids")
		case name == "orders" && member.Kind() < jsondoc.Array:
			return "", errors.New("must have a list of orders as its orders")
		}
	}
	return string(value), nil
}
