package replay

import (
	"io"
	"slices"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// WriteLines writes a line of JSON for each turn on which a rule fired or, when comparing, for each that changed.
func WriteLines(w io.Writer, result Result, comparing bool) error {
	var lines []byte
	for _, t := range result.Turns {
		if comparing && t.Change() == "" || !comparing && len(t.Findings) == 0 {
			continue
		}
		id := jsondoc.SetText("id", result.Conversation.NameOf(t.Turn))
		if result.Conversation.NumericID {
			id = jsondoc.Set("id", []byte(result.Conversation.ID))
		}
		members := slices.Concat([]jsondoc.Member{id, jsondoc.SetInt("index", t.Index)}, verdictMembers(t.Verdict))
		if t.Repair > 0 {
			members = append(members, jsondoc.SetInt("repair", t.Repair))
		}
		if comparing {
			members = append(members, jsondoc.SetText("change", string(t.Change())), jsondoc.Set("before", jsondoc.NewObject(verdictMembers(t.Before)...)))
		}
		lines = append(append(lines, jsondoc.NewObject(members...)...), '\n')
	}
	if len(lines) == 0 {
		return nil
	}
	_, err := w.Write(lines)
	return err
}

func verdictMembers(v Verdict) []jsondoc.Member {
	var rules, reasons, faults [][]byte
	for _, rule := range v.Rules() {
		first := v.Findings[slices.IndexFunc(v.Findings, func(f Finding) bool { return f.Rule == rule })]
		rules, reasons = append(rules, jsondoc.Quote(rule)), append(reasons, jsondoc.Quote(first.Reason))
		if first.Fault {
			faults = append(faults, jsondoc.Quote(rule))
		}
	}
	members := []jsondoc.Member{
		jsondoc.SetText("action", string(v.Action)),
		jsondoc.Set("rules", jsondoc.NewArray(rules...)),
		jsondoc.Set("reasons", jsondoc.NewArray(reasons...)),
	}
	if len(faults) > 0 {
		members = append(members, jsondoc.Set("faults", jsondoc.NewArray(faults...)))
	}
	return members
}
