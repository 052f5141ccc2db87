package detect

import (
	"iter"
	"regexp"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// table is what is known, on the way down a result, of a table whose rows are arrays and name none of their cells.
type table struct {
	columns []string
	// inRows is set beneath the array that has the rows.
	inRows bool
}

var namesColumns = regexp.MustCompile(`(?:^|_)(?:col(?:umn)?s?|head(?:er|ing)s?|fields?|schema|meta(?:data)?|manifest)(?:_|$)`)

// open is children, with a row's cells under their columns' names. It also returns the table that they are in.
func (t table) open(parent jsondoc.Value) (iter.Seq2[string, jsondoc.Value], table) {
	if parent.Kind() == jsondoc.Object {
		if columns := columnsIn(parent); columns != nil {
			t = table{columns: columns}
		}
		return jsonpath.Children(parent), t
	}
	var first jsondoc.Value
	count := 0
	for item := range parent.Children() {
		if count++; count == 1 {
			first = item
		} else if count > len(t.columns) {
			break
		}
	}
	nested := first.Kind() == jsondoc.Array || first.Kind() == jsondoc.Object
	switch {
	case count == len(t.columns) && (t.inRows || !nested):
		return cells(parent, t.columns), table{}
	case t.columns == nil && first.Kind() == jsondoc.Array:
		t.columns = columnNames(first) // as in a spreadsheet
	}
	t.inRows = true
	return jsonpath.Children(parent), t
}

func cells(row jsondoc.Value, columns []string) iter.Seq2[string, jsondoc.Value] {
	return func(yield func(string, jsondoc.Value) bool) {
		column := 0
		for cell := range row.Children() {
			if !yield(columns[column], cell) {
				return
			}
			column++
		}
	}
}

// columnsIn finds the list that names an object's columns, such as columns or schema.fields.
func columnsIn(object jsondoc.Value) []string {
	for key, value := range jsonpath.Children(object) {
		var columns []string
		switch kind := value.Kind(); {
		case kind == jsondoc.Array && namesColumns.MatchString(key):
			columns = columnNames(value)
		case kind == jsondoc.Object && namesColumns.MatchString(key):
			columns = columnsIn(value)
		}
		if columns != nil {
			return columns
		}
	}
	return nil
}

// columnNames reads a list of names, or of objects that each have one. For anything else it returns nil.
func columnNames(list jsondoc.Value) (columns []string) {
	for column := range list.Children() {
		for key, value := range jsonpath.Children(column) {
			if key == "name" || key == "column_name" {
				column = value
			}
		}
		if column.Kind() != jsondoc.String {
			return nil
		}
		columns = append(columns, names.Snake(column.Scalar()))
	}
	return columns
}
