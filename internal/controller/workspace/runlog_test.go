package workspace

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
)

func TestALongRunFitsItsSecret(t *testing.T) {
	secret, lines := &corev1.Secret{}, 0
	for step := range 12 {
		log := &runLog{secret: &corev1.Secret{}}
		if log.resume(secret); step == 0 {
			log.setPlan("x" + strings.Repeat("é", maxPlanText))
		}
		for range 100 {
			lines++
			fmt.Fprintf(log, "line %d%s\n", lines, strings.Repeat(".", 1000))
		}
		secret.Data = log.data()
	}
	plan, log := string(secret.Data[v1alpha1.RunSecretPlanKey]), string(secret.Data[v1alpha1.RunSecretLogKey])
	if size := len(plan) + len(log); size > corev1.MaxSecretSize {
		t.Errorf("the Secret has %d bytes", size)
	}
	if !utf8.ValidString(plan) || !strings.Contains(plan, "The plan is cut here") {
		t.Errorf("the plan ends with %q", plan[max(0, len(plan)-100):])
	}
	parts := strings.Split(log, logCut)
	if len(parts) != 2 || !strings.HasPrefix(parts[0], "line 1.") || !strings.HasPrefix(parts[1], "line ") || !strings.Contains(parts[1], "line 1200.") {
		t.Errorf("want the log's first and last lines around one cut, got %d parts: %.20q", len(parts), parts)
	}
}

func TestAnyWorkspaceGivesAValidSecretName(t *testing.T) {
	for _, name := range []string{"a", strings.Repeat("a", 253), strings.Repeat("a.", 126) + "a"} {
		secret := owner{NamespacedName: types.NamespacedName{Name: name}}.runSecret("run-0123456789ab")
		if problems := validation.IsDNS1123Subdomain(secret.Name); problems != nil {
			t.Errorf("%s: %v", secret.Name, problems)
		}
	}
}
