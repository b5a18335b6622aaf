terraform {
  backend "local" {}
}

data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}

resource "terraform_data" "app" {
  input = "app in ${data.terraform_remote_state.network.outputs.name}"
}

output "place" { value = terraform_data.app.output }
