variable "tenant" { type = string }
variable "servers" { type = number }

resource "terraform_data" "server" {
  count = var.servers
  input = "${var.tenant}-${count.index}"
}

output "servers" { value = join(", ", terraform_data.server[*].output) }
