package main

import (
	"context"
	"slices"
	"sync"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/mcp"
)

// openMCPServers has every server expected before any is started, or the first to answer would void what the others' tools were allowed.
func (p *process) openMCPServers(ctx context.Context) error {
	var servers []*mcp.Server
	for _, settings := range p.settings.MCPServers {
		server, err := mcp.New(settings, p.broker.Catalog, p.broker.Redefine)
		if err != nil {
			return err
		}
		servers = append(servers, server)
	}
	together(servers, func(server *mcp.Server) { server.Start(ctx) })
	p.onClose(func() error { together(servers, (*mcp.Server).Close); return nil })
	return nil
}

func together(servers []*mcp.Server, do func(*mcp.Server)) {
	var group sync.WaitGroup
	for _, server := range servers {
		group.Go(func() { do(server) })
	}
	group.Wait()
}

// ruleTools returns the tools that a rule may name. A server that is down must not stop the start, so its tools are taken on trust.
func (p *process) ruleTools() []domain.ToolName {
	var named []domain.ToolName
	for _, rule := range p.settings.Assurance.Custom {
		named = append(named, rule.Tools...)
	}
	for _, rule := range p.settings.Assurance.Approvals {
		named = append(named, rule.Tools...)
	}
	awaited := slices.DeleteFunc(named, func(name domain.ToolName) bool { return !p.broker.Catalog.Awaited(name) })
	return append(awaited, p.broker.Catalog.Names()...)
}
