terraform {
  backend "local" {}
}

variable "zone" { default = "east" }

resource "terraform_data" "network" {
  input = "network-${var.zone}"
}

output "name" { value = terraform_data.network.output }
