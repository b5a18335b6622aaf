package manifests

import "strings"

// clusterKinds are the kinds that have no namespace: Kubernetes' own, and those that the stream defines so.
// Any other is taken to have one. If it has not, the provider drops the namespace, and only the key shows it.
func clusterKinds(objects []object) map[string]bool {
	kinds := map[string]bool{}
	for group, names := range map[string]string{
		"": "Namespace Node PersistentVolume",
		"admissionregistration.k8s.io": "MutatingWebhookConfiguration ValidatingWebhookConfiguration MutatingAdmissionPolicy " +
			"MutatingAdmissionPolicyBinding ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
		"apiextensions.k8s.io":         "CustomResourceDefinition",
		"apiregistration.k8s.io":       "APIService",
		"certificates.k8s.io":          "CertificateSigningRequest ClusterTrustBundle",
		"flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
		"networking.k8s.io":            "IngressClass IPAddress ServiceCIDR",
		"node.k8s.io":                  "RuntimeClass",
		"rbac.authorization.k8s.io":    "ClusterRole ClusterRoleBinding",
		"resource.k8s.io":              "DeviceClass ResourceSlice",
		"scheduling.k8s.io":            "PriorityClass",
		"storage.k8s.io":               "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
	} {
		for name := range strings.FieldsSeq(names) {
			kinds[qualified(name, group)] = true
		}
	}
	for _, o := range objects {
		spec := member(o.manifest, "spec")
		if text(o.manifest, "kind") == "CustomResourceDefinition" && text(spec, "scope") == "Cluster" {
			kinds[qualified(text(spec, "names", "kind"), text(spec, "group"))] = true
		}
	}
	return kinds
}
