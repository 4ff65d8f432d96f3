package hcpfake

import (
	"slices"
	"strings"
)

// A VariableSet gives its variables to each run of the workspaces that it is attached to. A
// workspace's own variable wins, and then that of the set whose name comes first.
type VariableSet struct {
	Name      string
	Global    bool
	Variables []Variable
}

type variableSet struct {
	node
	VariableSet
	workspaces []*workspace
}

func (v *variableSet) render(*call) (attributes, relationships) {
	return attributes{"name": v.Name, "global": v.Global, "priority": false},
		relationships{"organization": toOne(v.org), "workspaces": toMany(where(v.workspaces, (*workspace).exists))}
}

// AddVariableSet adds a variable set to Organization, and returns its ID.
func (s *Server) AddVariableSet(set VariableSet) string {
	defer s.lock()()
	o := s.mustOrganization(Organization)
	return add(s, &o.variableSets, &variableSet{node: node{kind: "varsets", id: newID("varset"), org: o}, VariableSet: set})
}

func (ws *workspace) variableSets() []*variableSet {
	sets := where(ws.org.variableSets, func(v *variableSet) bool { return v.Global || slices.Contains(v.workspaces, ws) })
	slices.SortFunc(sets, func(a, b *variableSet) int { return strings.Compare(a.Name, b.Name) })
	return sets
}

// runVariables are those that a run gets if it is created now.
func (ws *workspace) runVariables() []Variable {
	all := ws.variableValues()
	for _, set := range ws.variableSets() {
		for _, v := range set.Variables {
			if !slices.ContainsFunc(all, func(other Variable) bool { return other.Key == v.Key && other.Category == v.Category }) {
				all = append(all, v)
			}
		}
	}
	return all
}

func listVariableSets(c *call, o *organization) reply {
	return list(c, where(o.variableSets, func(v *variableSet) bool { return containsFold(v.Name, c.query("q")) }))
}

func changeVariableSetWorkspaces(c *call, v *variableSet) reply {
	if v.Global {
		return invalid("A global variable set applies to every workspace")
	}
	return changeWorkspaces(c, v.org, &v.workspaces)
}
