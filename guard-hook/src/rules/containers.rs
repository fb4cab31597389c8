//! Containers. `podman` and `nerdctl` are read as `docker`, and `docker-compose` as `docker compose`.

use super::ask;

rules! {
    DELETE_DATA = ask("containers.delete-data", "delete container data", "It deletes volumes, and the data in them.")
        .for_good()
        .examples(
            &["docker volume rm db", "docker compose -f a.yml down -v", "podman system prune -af",
              "docker-compose down --volumes"],
            &["docker volume ls", "docker compose down", "docker compose up -d"],
        )
        .on("docker volume rm|remove|prune
            docker system prune|reset
            docker compose down -v|--volumes
            docker machine rm|reset
            lxc|incus|multipass delete|purge
            virsh destroy|undefine|vol-delete|vol-wipe|pool-delete|snapshot-delete|snapshot-revert
            vboxmanage|VBoxManage unregistervm");
    REMOVE = ask("containers.remove", "remove containers", "It removes or kills containers or images.").for_good()
        .examples(
            &["docker rm -f db", "docker container prune", "docker rmi shop", "docker stop $(docker ps -q)"],
            &["docker run --rm alpine ls", "docker ps -a", "docker stop web"],
        )
        .on("docker|crictl rm|rmi|kill
            docker container|image|network|builder|buildx|pod|compose rm|remove|prune|kill
            docker compose down --rmi");
    SWARM = ask("containers.swarm", "change a swarm", "It changes the services of a swarm.")
        .examples(&["docker stack deploy -c a.yml shop", "docker service rm web"], &["docker service ls"])
        .on("docker stack|service|node|secret|config deploy|rm|remove|create|update|scale|rollback|demote
            docker swarm init|join|leave");
    PRIVILEGED = ask("containers.privileged", "run a privileged container",
        "The container would have power over this machine.")
        .examples(
            &["docker run --privileged alpine", "docker run -v /:/host alpine",
              "docker run -v /var/run/docker.sock:/s x"],
            &["docker run -v \"$PWD\":/src alpine ls"],
        );
}
