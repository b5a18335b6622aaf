package main

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"runtime"
	"time"

	"golang.org/x/time/rate"
)

// scenario is a measurement on real providers. It takes minutes with a peer, so it runs only when it is named.
type scenario struct {
	name    string
	measure func(engine string, size int) ([]figure, error)
}

// figure is one result, of which less is better.
type figure struct {
	name  string
	value float64
}

var scenarios = []scenario{
	{"refresh", refresh}, {"longest-path", longestPath}, {"staggered", staggered},
	{"init", secondInit}, {"aws-small", awsSmall}, {"aliases", aliases},
}

func awsProvider(alias string) string {
	return fmt.Sprintf(`provider "aws" {
  %s
  region                      = "us-east-1"
  access_key                  = "dummy"
  secret_key                  = "dummy"
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  skip_metadata_api_check     = true
}
`, alias)
}

func logGroups(n int) map[string]string {
	return single("%sresource \"aws_cloudwatch_log_group\" \"g\" {\n  count = %d\n  name = \"g${count.index}\"\n}\n", awsProvider(""), n)
}

// onAWS works in an initialised folder, all of whose calls to AWS go to an API on loopback.
func onAWS(engine string, files map[string]string, work func(*folder, *logsAPI) ([]figure, error)) ([]figure, error) {
	api := newLogsAPI()
	server := httptest.NewServer(api)
	defer server.Close()
	return inFolder(engine, files, func(f *folder) ([]figure, error) {
		err := f.prepare("init")
		if err != nil {
			return nil, err
		}
		f.env = []string{"AWS_ENDPOINT_URL=" + server.URL, "AWS_ENDPOINT_URL_CLOUDWATCH_LOGS=" + server.URL}
		return work(f, api)
	})
}

// refresh times a plan with no changes where a call takes 150 ms, and again where only 100 are taken in a second.
func refresh(engine string, size int) ([]figure, error) {
	const latency, callsPerSecond = 150 * time.Millisecond, 100
	return onAWS(engine, logGroups(size), func(f *folder, api *logsAPI) ([]figure, error) {
		err := f.prepare("apply -auto-approve")
		if err != nil {
			return nil, err
		}
		api.set(latency, rate.NewLimiter(rate.Inf, 0))
		roomy, err := f.run(0, "plan", "-detailed-exitcode")
		if err != nil {
			return nil, err
		}
		roomyCalls := api.set(latency, rate.NewLimiter(callsPerSecond, callsPerSecond))
		tight, err := f.run(0, "plan", "-detailed-exitcode")
		calls := api.set(0, rate.NewLimiter(rate.Inf, 0))
		if err == nil && min(roomyCalls.served, calls.served) < size {
			err = errors.New("a plan did not read every object")
		}
		// The first second's calls are there from the start.
		floor := max(float64(calls.served)/callsPerSecond-1, latency.Seconds())
		return []figure{
			{"roomy, s", roomy.seconds}, {"roomy, CPU s", roomy.cpuSeconds}, {"tight, s", tight.seconds},
			{"tight, times the floor", tight.seconds / floor},
			{"tight, % throttled", 100 * float64(calls.throttled) / float64(calls.served+calls.throttled)},
		}, err
	})
}

func sleeper(name, duration, rest string) string {
	return fmt.Sprintf("resource \"time_sleep\" %q {\n  create_duration = %s\n  %s\n}\n", name, duration, rest)
}

// timeApply gives the time of an apply as a multiple of the least that it can take.
func timeApply(engine, name, text string, bound float64) (figure, error) {
	return inFolder(engine, single("%s", text), func(f *folder) (figure, error) {
		err := f.prepare("init", "plan -out=saved")
		if err != nil {
			return figure{}, err
		}
		applied, err := f.run(0, "apply", "saved")
		return figure{name + ", times the bound", applied.seconds / bound}, err
	})
}

// longestPath has 200 steps of 1 s and a chain of ten of 2 s, which ten slots can do in 22 s.
func longestPath(engine string, _ int) (figures []figure, _ error) {
	for _, chain := range []string{"a", "z"} {
		text := sleeper("m", `"1s"`, "count = 200") + sleeper(chain+"0", `"2s"`, "")
		for i := 1; i < 10; i++ {
			text += sleeper(fmt.Sprint(chain, i), `"2s"`, fmt.Sprintf("depends_on = [time_sleep.%s%d]", chain, i-1))
		}
		result, err := timeApply(engine, "chain "+chain, text, 22)
		if err != nil {
			return nil, err
		}
		figures = append(figures, result)
	}
	return figures, nil
}

// staggered has nine chains of three steps, each with its one slow step at another depth than its neighbour's.
func staggered(engine string, _ int) ([]figure, error) {
	text := ""
	for depth := range 3 {
		rest := "count = 9"
		if depth > 0 {
			rest += fmt.Sprintf("\n  triggers = { after = time_sleep.d%d[count.index].id }", depth-1)
		}
		text += sleeper(fmt.Sprint("d", depth), fmt.Sprintf(`count.index %% 3 == %d ? "3s" : "300ms"`, depth), rest)
	}
	result, err := timeApply(engine, "apply", text, 3.6)
	return []figure{result}, err
}

// secondInit times the init of a root whose provider another root has just installed.
func secondInit(engine string, _ int) ([]figure, error) {
	return onAWS(engine, logGroups(1), func(*folder, *logsAPI) ([]figure, error) {
		return inFolder(engine, logGroups(1), func(second *folder) ([]figure, error) {
			done, err := second.run(0, "init")
			return []figure{{"second root, s", done.seconds}}, err
		})
	})
}

// awsSmall times what starting a large provider costs, once it has been used before.
func awsSmall(engine string, _ int) ([]figure, error) {
	return onAWS(engine, logGroups(5), func(f *folder, _ *logsAPI) ([]figure, error) {
		err := f.prepare("validate")
		if err != nil {
			return nil, err
		}
		validated, err := f.run(0, "validate")
		if err != nil {
			return nil, err
		}
		planned, err := f.run(2, "plan", "-detailed-exitcode")
		return []figure{{"validate, s", validated.seconds}, {"plan, s", planned.seconds}}, err
	})
}

// aliases gives the most memory of a plan with twenty configurations of the AWS provider, in all its processes together.
func aliases(engine string, _ int) ([]figure, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("it measures memory through /proc, which only Linux has")
	}
	group := "resource \"aws_cloudwatch_log_group\" \"g%[1]d\" {\n  provider = aws.r%[1]d\n  name = \"g%[1]d\"\n}\n"
	files := single("%s", numbered(20, awsProvider(`alias = "r%[1]d"`)+group))
	return onAWS(engine, files, func(f *folder, _ *logsAPI) ([]figure, error) {
		planned, err := f.runWatched(2, []string{"plan", "-detailed-exitcode"}, watchTree)
		return []figure{{"plan, s", planned.seconds}, {"plan, most MB", float64(planned.treePeak) / 1e6}}, err
	})
}
