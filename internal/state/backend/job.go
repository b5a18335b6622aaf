package backend

import (
	"maps"
	"net/url"
	"os"
	"strings"

	"github.com/loam-iac/loam/internal/base/sys"
)

// jobAddresses say how each CI system spells the page of a job. The first whose variables are all set is used.
var jobAddresses = []string{
	"${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}/actions/runs/${GITHUB_RUN_ID}",
	"${CI_JOB_URL}", // GitLab
	"${SYSTEM_COLLECTIONURI}/${SYSTEM_TEAMPROJECTID}/_build/results?buildId=${BUILD_BUILDID}", // Azure Pipelines
	"${CIRCLE_BUILD_URL}",
	"${BUILDKITE_BUILD_URL}#${BUILDKITE_JOB_ID}",
	"${BUILDKITE_BUILD_URL}",
	"https://bitbucket.org/${BITBUCKET_REPO_FULL_NAME}/pipelines/results/${BITBUCKET_BUILD_NUMBER}",
	"${CODEBUILD_BUILD_URL}",
	"${TRAVIS_JOB_WEB_URL}",
	"${DRONE_BUILD_LINK}",
	"${CI_PIPELINE_URL}", // Woodpecker
	"${SEMAPHORE_ORGANIZATION_URL}/jobs/${SEMAPHORE_JOB_ID}",
	"${CF_BUILD_URL}", // Codefresh
	"${BUILD_URL}",    // Jenkins and TeamCity
}

// jobOf is the address of the CI job that runs this process, with no login in it, or empty.
func jobOf(env sys.Env) string {
	for _, pattern := range jobAddresses {
		complete := true
		address := os.Expand(pattern, func(name string) string {
			value := env.Get(name)
			complete = complete && value != ""
			if strings.Contains(pattern, name+"}/") {
				return strings.TrimSuffix(value, "/")
			}
			return value
		})
		u, err := url.Parse(address)
		if complete && err == nil && u.Host != "" {
			return withoutCredentials(u)
		}
	}
	return ""
}

// withoutCredentials keeps only those parts of a query that are known to name a job, as any other may be a token.
func withoutCredentials(u *url.URL) string {
	u.User = nil
	query := u.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool {
		return name != "buildId" && name != "buildTypeId" && name != "region"
	})
	u.RawQuery = query.Encode()
	if strings.Contains(u.Fragment, "=") {
		u.Fragment = ""
	}
	return u.String()
}
