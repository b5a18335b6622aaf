package main

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// logsAPI is as much of CloudWatch Logs as a log group needs, as slow and as strict as it is told to be.
type logsAPI struct {
	mu      sync.Mutex
	groups  map[string]bool
	latency time.Duration
	limiter *rate.Limiter
	tally   tally
}

type tally struct{ served, throttled int }

func newLogsAPI() *logsAPI {
	return &logsAPI{groups: map[string]bool{}, limiter: rate.NewLimiter(rate.Inf, 0)}
}

// set gives the tally since the last call.
func (a *logsAPI) set(latency time.Duration, limiter *rate.Limiter) tally {
	a.mu.Lock()
	defer a.mu.Unlock()
	last := a.tally
	a.tally = tally{}
	a.latency = latency
	a.limiter = limiter
	return last
}

type logsRequest struct{ LogGroupName, LogGroupNamePrefix string }

type logsReply struct {
	Error  string     `json:"__type,omitempty"`
	Groups []logGroup `json:"logGroups,omitempty"`
}

type logGroup struct {
	Name  string `json:"logGroupName"`
	ARN   string `json:"arn"`
	Class string `json:"logGroupClass"`
}

func (a *logsAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request logsRequest
	err := json.NewDecoder(r.Body).Decode(&request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, call, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	reply, latency := a.answer(call, request)
	time.Sleep(latency)
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	if reply.Error != "" {
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.NewEncoder(w).Encode(reply) // a caller that has gone fails by itself
}

func (a *logsAPI) answer(call string, request logsRequest) (reply logsReply, latency time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.limiter.Allow() {
		a.tally.throttled++
		return logsReply{Error: "ThrottlingException"}, a.latency
	}
	a.tally.served++
	name := request.LogGroupNamePrefix
	switch {
	case call == "CreateLogGroup":
		a.groups[request.LogGroupName] = true
	case call == "DescribeLogGroups" && a.groups[name]:
		reply.Groups = []logGroup{{name, "arn:aws:logs:us-east-1:000000000000:log-group:" + name + ":*", "STANDARD"}}
	}
	return reply, a.latency
}
