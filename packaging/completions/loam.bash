complete -o default -C loam loam
