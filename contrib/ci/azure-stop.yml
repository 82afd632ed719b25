# SPDX-License-Identifier: GPL-2.0-only
# Azure Pipelines: uploads the runs that failed.
steps:
  - bash: wakeline-ci stop
    displayName: Stop Wakeline
    condition: always()
  - task: PublishPipelineArtifact@1
    displayName: Upload the failed runs
    condition: always()
    inputs:
      targetPath: wakeline-artifacts
      artifact: wakeline-$(System.JobName)-$(System.JobAttempt)
