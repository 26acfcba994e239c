package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"github.com/countersign/countersign/domain"
)

const (
	defaultMCPTimeout = domain.Duration(time.Minute)
	// maxMCPTimeout leaves a read time to connect and still end within its step.
	maxMCPTimeout = domain.Duration(4 * time.Minute)
	// maxToolName is the most characters in a tool's name. A longer one is cut, and ends in a hash.
	maxToolName = 64

	defaultMCPSessions = 8

	// PinLength is how many digits of a hash a pin has.
	PinLength = 16
)

// MCPServers are the MCP servers whose tools runs can use.
type MCPServers []MCPServer

// MCPServer is a program to start, or an address to call.
type MCPServer struct {
	// Name is up to 32 letters, digits, - and `_`, beginning with a letter. It is required.
	Name string `yaml:"name"`

	// Command is a program and its arguments, spoken to over stdio. No shell reads them. Give this or `url`.
	Command []Literal `yaml:"command"`
	// Dir is where the program starts. Default: where Countersign was started.
	Dir string `yaml:"dir"`
	// Env is the program's variables, as in `{LEVEL: debug}`. It also gets Countersign's PATH and HOME.
	Env map[string]Literal `yaml:"env"`
	// EnvFrom is more of them, which take their values from Countersign's, as in `{API_KEY: NOTES_KEY}`. Use it for secrets.
	EnvFrom map[string]Variable `yaml:"env_from"`
	// Unconfined starts the program outside the sandbox.
	Unconfined bool `yaml:"unconfined"`

	// URL is a streamable HTTP endpoint. Redirects are not followed.
	URL string `yaml:"url"`
	// TokenEnv holds its bearer token.
	TokenEnv Variable `yaml:"token_env"`
	// HeadersFrom are headers, each with the variable that holds its value, as in `{X-Api-Key: CRM_KEY}`.
	HeadersFrom map[string]Variable `yaml:"headers_from"`
	MCPSignIn   `yaml:",inline"`

	// Tenants are the tenants that have its tools. Default: `[default]`.
	Tenants domain.TenantList `yaml:"tenants"`
	// Timeout is how long a call may take, at most [maxMCPTimeout]. Default: [defaultMCPTimeout].
	Timeout domain.Duration `yaml:"timeout"`
	// Shared gives all runs one session, or with `oauth` all of one person's, where each root run would have its own.
	Shared bool `yaml:"shared"`
	// MaxSessions is how many sessions one process keeps open, and with `oauth` for each person. It does not go with `shared`. Default:
	// [defaultMCPSessions].
	MaxSessions int `yaml:"max_sessions"`
	// Tools says how each tool is handled, under the server's own name for it. One that is left out is `irreversible`.
	Tools map[string]MCPTool `yaml:"tools"`
	// AcceptReadOnly has a pin for each tool whose read-only hint you accept, as `countersign tool hints` prints them. A pin holds for as long as
	// the tool's definition is the same, and an entry under `tools` wins.
	AcceptReadOnly Pins `yaml:"accept_read_only"`
}

// MCPTool is what the owner says of one of a server's tools.
type MCPTool struct {
	Handling `yaml:",inline"`
	// Idempotent says that a second call with the same arguments does no harm, so one that is cut off is repeated. It is only for a tool with an
	// effect.
	Idempotent bool `yaml:"idempotent" json:"idempotent"`
}

// Literal is text as it was typed, even where YAML would read a number: 1.10 stays 1.10.
type Literal string

// UnmarshalYAML takes any scalar.
func (l *Literal) UnmarshalYAML(node ast.Node) error {
	switch node.Type() {
	case ast.IntegerType, ast.FloatType, ast.BoolType:
		*l = Literal(node.GetToken().Value)
		return nil
	default:
		return yaml.NodeToValue(node, (*string)(l))
	}
}

// Pins are the value of accept_read_only.
type Pins []string

// UnmarshalYAML takes a single value for a list of one, so that true is refused in words that say what to write.
func (p *Pins) UnmarshalYAML(node ast.Node) error {
	if _, single := node.(ast.ScalarNode); single {
		*p = Pins{node.GetToken().Value}
		return nil
	}
	return yaml.NodeToValue(node, (*[]string)(p))
}

// CallTimeout returns how long one call may take.
func (s MCPServer) CallTimeout() time.Duration {
	return time.Duration(cmp.Or(s.Timeout, defaultMCPTimeout))
}

// SessionLimit returns how many runs can have a session at once, in one process.
func (s MCPServer) SessionLimit() int { return cmp.Or(s.MaxSessions, defaultMCPSessions) }

// Tool returns the handling of a tool. One that the owner has not classified needs approval.
func (s MCPServer) Tool(own string) MCPTool {
	tool := s.Tools[own]
	tool.Class = cmp.Or(tool.Class, domain.ClassIrreversible)
	return tool
}

var (
	serverName   = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,31}$`)
	unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]`)
)

// Prefix returns the server's name as its tools' names begin with it.
func (s MCPServer) Prefix() string { return unsafeInName.ReplaceAllString(s.Name, "_") }

// ToolName returns our name for one of the server's tools. A long one is cut and ends in a hash, so that two with the same start still differ.
func (s MCPServer) ToolName(own string) domain.ToolName {
	name := s.Prefix() + "_" + unsafeInName.ReplaceAllString(own, "_")
	if len(name) > maxToolName {
		digest := string(domain.DigestOf([]byte(own)))
		name = name[:maxToolName-9] + "_" + digest[len(digest)-8:]
	}
	return domain.ToolName(name)
}

func (servers MCPServers) check() error {
	for i, server := range servers {
		field := fmt.Sprintf("mcp_servers[%d]", i)
		if !serverName.MatchString(server.Name) {
			return domain.Invalidf(field+".name", "must be up to 32 letters, digits, - and _, beginning with a letter")
		}
		for _, earlier := range servers[:i] {
			if a, b := server.Prefix()+"_", earlier.Prefix()+"_"; strings.HasPrefix(a, b) || strings.HasPrefix(b, a) {
				return domain.Invalidf(field+".name", "the tools of %q could not be told from those of %q; rename one", server.Name, earlier.Name)
			}
		}
		if server.MaxSessions < 0 || server.MaxSessions > 0 && server.Shared {
			return domain.Invalidf(field+".max_sessions", "must be 1 or more, and does not go with shared")
		}
		if server.Timeout > maxMCPTimeout {
			return domain.Invalidf(field+".timeout", "must be at most %s", maxMCPTimeout)
		}
		if err := domain.FirstError(server.checkTransport(field), server.checkSignIn(field), server.checkPins(field),
			server.checkNames(field), server.checkTools(field), server.Tenants.Check(field+".tenants")); err != nil {
			return err
		}
	}
	return nil
}

func (s MCPServer) checkTransport(field string) error {
	address, err := url.Parse(s.URL)
	switch {
	case (len(s.Command) == 0) == (s.URL == ""):
		return domain.Invalidf(field, "must have either command or url")
	case s.URL == "" && s.Command[0] == "":
		return domain.Invalidf(field+".command", "must begin with the program to start")
	case s.URL == "" && (s.TokenEnv != "" || len(s.HeadersFrom) > 0):
		return domain.Invalidf(field, "token_env and headers_from go with url; a command takes env_from")
	case s.URL != "" && (s.Dir != "" || len(s.Env) > 0 || len(s.EnvFrom) > 0 || s.Unconfined):
		return domain.Invalidf(field, "dir, env, env_from and unconfined go with command; a url takes token_env and headers_from")
	case err == nil && address.User != nil:
		return domain.Invalidf(field+".url", "must hold no password; use token_env or headers_from")
	default:
		return CheckURL(field+".url", s.URL)
	}
}

func (s MCPServer) checkTools(field string) error {
	taken := map[domain.ToolName]string{}
	for _, own := range slices.Sorted(maps.Keys(s.Tools)) {
		field, name := field+".tools."+own, s.ToolName(own)
		if other, found := taken[name]; found {
			return domain.Invalidf(field, "would be called %s, as would %q; keep one of them", name, other)
		}
		taken[name] = own
		if tool := s.Tool(own); tool.Idempotent && !tool.Class.HasEffect() {
			return domain.Invalidf(field+".idempotent", "is only for a tool with an effect; a read is always tried again")
		}
		if err := s.Tool(own).check(field); err != nil {
			return err
		}
	}
	return nil
}

var pinShape = regexp.MustCompile(fmt.Sprintf(`^\w+@[0-9a-f]{%d}$`, PinLength))

func (s MCPServer) checkPins(field string) error {
	for i, pin := range s.AcceptReadOnly {
		if !pinShape.MatchString(pin) || !strings.HasPrefix(pin, s.Prefix()+"_") {
			return domain.Invalidf(fmt.Sprintf("%s.accept_read_only[%d]", field, i), "is not a pin of one of this server's tools; countersign tool hints %s prints the line to paste", s.Name)
		}
	}
	return nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Secrets returns the values that the servers are given from our environment.
func (servers MCPServers) Secrets() (secrets []string) {
	for _, server := range servers {
		values := []string{server.TokenEnv.value(), server.ClientSecretEnv.value()}
		for _, variable := range server.EnvFrom {
			values = append(values, variable.value())
		}
		secrets = slices.Concat(secrets, slices.DeleteFunc(values, tooShort), headerSecrets(server.HeadersFrom))
	}
	return secrets
}

// Environment returns the variables that the config gives the server's program.
func (s MCPServer) Environment() (map[string]string, error) {
	values, err := resolve("env_from", fmt.Sprintf("MCP server %q", s.Name), s.EnvFrom)
	if err != nil {
		return nil, err
	}
	for name, value := range s.Env {
		values[name] = string(value)
	}
	return values, nil
}

// Headers returns what goes with every request to the server.
func (s MCPServer) Headers() (map[string]string, error) {
	values, err := resolve("headers_from", fmt.Sprintf("MCP server %q", s.Name), s.HeadersFrom)
	if err != nil || s.TokenEnv == "" {
		return values, err
	}
	token, err := s.TokenEnv.require(fmt.Sprintf("token_env of MCP server %q", s.Name))
	values["Authorization"] = "Bearer " + token
	return values, err
}

func (s MCPServer) checkNames(field string) error {
	for name := range s.Env {
		if !variableName.MatchString(name) {
			return domain.Invalidf(field+".env", "each key must be the name of a variable, as in {LEVEL: debug}")
		}
	}
	for name, variable := range s.EnvFrom {
		if !variableName.MatchString(name) || variable == "" {
			return domain.Invalidf(field+".env_from", "must name the program's variable and then ours, as in {API_KEY: NOTES_KEY}")
		}
		if _, twice := s.Env[name]; twice {
			return domain.Invalidf(field+".env_from."+name, "is also set by env")
		}
	}
	for name := range s.HeadersFrom {
		if s.TokenEnv != "" && strings.EqualFold(name, "Authorization") {
			return domain.Invalidf(field+".headers_from."+name, "is also set by token_env")
		}
	}
	return checkHeaders(field, s.HeadersFrom)
}
