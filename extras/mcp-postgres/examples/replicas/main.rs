//! Two replicas of a service on one PostgreSQL, which this starts with `initdb` and throws away.

mod cluster;

use std::{net::IpAddr, time::Duration};

use cluster::Cluster;
use mcp_client::{
    App, LocalTool, McpHost, Mode, Scope, Shared,
    config::{Remote, ServerDefinition},
    json,
    serde_json::Value,
};
use mcp_gateway::{Gateway, HttpServer, SingleUser};
use mcp_postgres::{Database, EncryptionKey};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const TOKEN: &str = "the-weather-token";

/// What one process of the service has.
struct Replica {
    database: Database,
    shared: Shared,
}

impl Replica {
    async fn start(address: &str, key: [u8; 32]) -> Result<Self> {
        let database = Database::builder(address, EncryptionKey::new(key)).connect().await?;
        // A real service keeps the default, which admits only public addresses.
        let shared = Shared::default().with_address_filter(|_: &str, address: IpAddr| address.is_loopback());
        Ok(Self { database, shared })
    }

    async fn host_of(&self, user: &str) -> Result<McpHost> {
        let builder = McpHost::builder(App::named("replicas")?).for_service(&self.shared);
        Ok(self.database.tenant(user.parse()?).attach(builder).start().await?)
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let (cluster, mut key) = (Cluster::new()?, [0; 32]);
    cluster.start()?;
    getrandom::fill(&mut key).map_err(|why| why.to_string())?;
    let address = cluster.address();
    let (one, two) = tokio::try_join!(Replica::start(&address, key), Replica::start(&address, key))?;
    let (on_one, on_two) = (one.host_of("user-1").await?, two.host_of("user-1").await?);

    println!("On replica 1, user-1 adds a server and its token, and approves its tool.");
    let remote = Remote::new(weather_server().await?).with_header("Authorization", "Bearer ${secret:TOKEN}");
    let weather = on_one.settings().add(ServerDefinition::new("weather".parse()?, remote), &Scope::Global).await?;
    weather.save_variable("TOKEN".parse()?, TOKEN.into()).await?;
    weather.ready().await?;
    weather.approve("forecast").await?;
    until(&on_two, "Sunny").await?;
    println!("  user-2 has {} servers.", two.host_of("user-2").await?.servers().len());

    println!("The database crashes.");
    cluster.stop()?;
    until(&on_two, "out of reach").await?;
    println!("It comes back.");
    cluster.start()?;
    until(&on_two, "Sunny").await?;

    println!("On replica 1, user-1 switches the server off.");
    weather.set_enabled(false).await?;
    until(&on_two, "switched off").await
}

/// Calls the tool on replica 2 until its answer has these words.
async fn until(host: &McpHost, words: &str) -> Result<()> {
    for _ in 0..400 {
        let called = async { host.find("weather")?.call("forecast", json!({})).await }.await;
        let answer = called.map_or_else(|error| error.to_string(), |output| output.text());
        if answer.contains(words) {
            println!("  On replica 2: {answer}");
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Err(format!("replica 2 never said {words:?}").into())
}

/// Stands in for a server on the internet, and gives its address.
async fn weather_server() -> Result<String> {
    let forecast = async |_: Value, _| Ok("Sunny");
    let (app, tool) = (App::named("weather")?, LocalTool::new("forecast", "Tomorrow's weather", json!({}), forecast));
    let gateway = Gateway::builder(&app).start(McpHost::builder(app.clone()).in_memory().tool(tool)).await?;
    let user = SingleUser::with_token(gateway.with_view(|host| host.with_mode(Mode::FullAccess)), TOKEN)?;
    let server = HttpServer::builder(user).bind().await?;
    let url = server.url();
    tokio::spawn(server.serve());
    Ok(url)
}
