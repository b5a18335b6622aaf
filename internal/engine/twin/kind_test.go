package twin

import "testing"

func TestKind(t *testing.T) {
	for _, tc := range []struct {
		a, b string
		same bool
	}{
		{"local_file", "local_sensitive_file", true},
		{"aws_alb_target_group", "aws_lb_target_group", true},
		{"kubernetes_secret", "kubernetes_secret_v1", true},
		{"kubernetes_secret_v1", "kubernetes_config_map_v1", false},
		{"aws_alb", "aws_lb_target_group", false},
	} {
		if same := Kind(tc.a) == Kind(tc.b); same != tc.same {
			t.Errorf("%s and %s: got %v", tc.a, tc.b, same)
		}
	}
}
