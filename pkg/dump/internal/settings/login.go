package settings

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

func (v values) login() (sasl.Mechanism, error) {
	mechanism := strings.ToUpper(v["sasl.mechanism"])
	if mechanism != "PLAIN" && mechanism != "SCRAM-SHA-256" && mechanism != "SCRAM-SHA-512" {
		return nil, errors.New("sasl.mechanism must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512; Kerberos, which is Kafka's default, and OAuth are not supported")
	}
	options, ok := parseJAAS(v["sasl.jaas.config"])
	user, password := options["username"], options["password"]
	const form = `MODULE required username="NAME" password="SECRET";`
	switch {
	case v["sasl.jaas.config"] == "":
		return nil, errors.New("sasl.jaas.config is missing; it reads " + form)
	case !ok || user == "" || password == "":
		return nil, errors.New("sasl.jaas.config does not read " + form + " A line that goes on must end in a backslash, with no space after it")
	case mechanism == "PLAIN":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	}
	auth := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(options["tokenauth"], "true")}
	if mechanism == "SCRAM-SHA-256" {
		return auth.AsSha256Mechanism(), nil
	}
	return auth.AsSha512Mechanism(), nil
}

type grammar struct{ module, option, escape *regexp.Regexp }

var jaas = sync.OnceValue(func() grammar {
	const (
		space  = `(?:\s|/\*.*?\*/|//[^\n]*)*`
		word   = `[^\s=;"'/]+`
		option = `(` + word + `)` + space + `=` + space + `("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + word + `)` + space
	)
	return grammar{
		module: regexp.MustCompile(`^` + space + word + `\s` + space + `[A-Za-z]+\s` + space + `((?:` + option + `)*);` + space + `$`),
		option: regexp.MustCompile(option),
		escape: regexp.MustCompile(`\\(?:[0-3][0-7]{2}|[0-7]{1,2}|.)`),
	}
})

// parseJAAS reads the options of one login module, by the rules of Java's StreamTokenizer.
func parseJAAS(text string) (options map[string]string, ok bool) {
	module := jaas().module.FindStringSubmatch(text)
	if module == nil {
		return nil, false
	}
	options = map[string]string{}
	for _, pair := range jaas().option.FindAllStringSubmatch(module[1], -1) {
		options[pair[1]] = unquote(pair[2])
	}
	return options, true
}

func unquote(token string) string {
	if token[0] != '"' && token[0] != '\'' {
		return token
	}
	return jaas().escape.ReplaceAllStringFunc(token[1:len(token)-1], func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
			return string(rune(code))
		}
		if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
			return "\a\b\f\n\r\t\v"[i : i+1]
		}
		return escape[1:]
	})
}
