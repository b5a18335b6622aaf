variable "zone" {
  default = "east"

  validation {
    condition     = contains(["east", "west"], var.zone)
    error_message = "The zone is east or west."
  }
}

resource "terraform_data" "network" {
  input = "network-${var.zone}"
}

output "name" { value = terraform_data.network.output }
