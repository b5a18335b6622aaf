package kube

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// standing is how far an object is from ready. One that has failed will not get there by waiting.
type standing struct {
	ready, failed bool
	message       string
}

// judge is the one rule of readiness, for a wait, a watch and a plan. The object may be nil.
func (r rule) judge(object fields) standing {
	if object == nil {
		return standing{message: "it does not exist"}
	}
	usual := judgeByKind(object)
	if r.condition == "" && r.path == nil || member(object, "metadata")["deletionTimestamp"] != nil {
		return usual
	}
	if isBehind(object, member(object, "status")) {
		return standing{message: "its controller has not seen the latest change"}
	}
	lack := r.lacks(object)
	switch {
	case lack == "":
		return standing{ready: true}
	case usual.failed:
		return usual
	}
	return standing{message: lack}
}

// judgeByKind is kstatus, but for what that calls current though nothing can rely on it yet.
func judgeByKind(object fields) standing {
	live := &unstructured.Unstructured{Object: object}
	result, err := status.Compute(live)
	if err != nil {
		return standing{message: err.Error()}
	}
	id := identity{apiVersion: live.GetAPIVersion(), kind: live.GetKind()}
	state := member(object, "status")
	switch {
	case result.Status == status.FailedStatus:
		return standing{failed: true, message: result.Message}
	case id.isJob() && !hasCondition(object, "Complete", "True"):
		return standing{message: "it has not completed"}
	case id.is("", "Pod") && state["phase"] == "Failed":
		return standing{failed: true, message: "it has ended without success"}
	case lacksAddress(id, object):
		return standing{message: "its load balancer has no address"}
	}
	return standing{ready: result.Status == status.CurrentStatus, message: result.Message}
}

func lacksAddress(id identity, object fields) bool {
	balanced := id.isService() && member(object, "spec")["type"] == "LoadBalancer"
	return balanced && !hasAddress(member(member(object, "status"), "loadBalancer"))
}

func hasAddress(loadBalancer fields) bool {
	return slices.ContainsFunc(objectsIn(loadBalancer["ingress"]), func(point fields) bool {
		return cmp.Or(stringIn(point, "ip"), stringIn(point, "hostname")) != ""
	})
}

func conditionsOf(object fields) []fields { return objectsIn(member(object, "status")["conditions"]) }

// hasCondition passes over a condition that speaks of an earlier generation.
func hasCondition(object fields, name, status string) bool {
	return slices.ContainsFunc(conditionsOf(object), func(c fields) bool {
		return strings.EqualFold(stringIn(c, "type"), name) && strings.EqualFold(stringIn(c, "status"), status) && !isBehind(object, c)
	})
}

// isBehind reports whether a status or a condition says that it is about an earlier generation of the object.
func isBehind(object, report fields) bool {
	generation, _ := member(object, "metadata")["generation"].(int64)
	observed, says := report["observedGeneration"].(int64)
	return says && observed < generation
}

func objectsIn(list any) (objects []fields) {
	items, _ := list.([]any)
	for _, item := range items {
		if object, ok := item.(fields); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

func stringIn(object fields, name string) string {
	s, _ := object[name].(string)
	return s
}
