import java.io.*;
import java.nio.charset.StandardCharsets;
import java.security.PrivilegedExceptionAction;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.tools.DFSAdmin;
import org.apache.hadoop.hdfs.tools.DFSck;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;
import org.apache.log4j.*;
import org.apache.log4j.spi.LoggingEvent;

/**
 * Runs HDFS on loopback, and Hadoop's tools against it, until standard input ends. The arguments are a directory for
 * the data and the users' groups.
 *
 * <p>It prints the NameNode's address. Then it answers each line "USER STDIN TOOL ARGS..." with "CODE STDOUT STDERR".
 * Every field is in base64.
 */
public class Reference {
  public static void main(String[] args) {
    PrintStream log = System.err;
    try {
      serve(new File(args[0]), args[1]);
    } catch (Throwable failure) {
      failure.printStackTrace(log);
      Runtime.getRuntime().halt(1);
    }
    Runtime.getRuntime().halt(0); // the cluster's threads would keep the process alive
  }

  static void serve(File data, String groups) throws Exception {
    PrintStream replies = System.out;
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
    System.setOut(System.err);
    logOnlyMovesToTrash();

    Configuration conf = new HdfsConfiguration();
    conf.set("dfs.blocksize", "64m");
    conf.set("fs.trash.interval", "1440");
    conf.set("dfs.heartbeat.interval", "1");
    conf.set("hadoop.user.group.static.mapping.overrides", groups);
    conf.set("hadoop.tmp.dir", data.getPath());
    UserGroupInformation.setConfiguration(conf);
    MiniDFSCluster cluster = new MiniDFSCluster.Builder(conf, data).numDataNodes(3).build();
    cluster.waitActive();
    replies.println(cluster.getURI().getAuthority());

    for (String line; (line = requests.readLine()) != null; ) {
      List<byte[]> fields = Arrays.stream(line.split(" ", -1)).map(Base64.getDecoder()::decode).toList();
      List<String> words = fields.stream().map(field -> new String(field, StandardCharsets.UTF_8)).toList();
      ByteArrayOutputStream out = new ByteArrayOutputStream(), err = new ByteArrayOutputStream();
      System.setIn(new ByteArrayInputStream(fields.get(1)));
      System.setOut(new PrintStream(out, true, StandardCharsets.UTF_8));
      System.setErr(new PrintStream(err, true, StandardCharsets.UTF_8));
      int code = run(new Configuration(conf), words.get(0), words.get(2), words.subList(3, words.size()));
      Base64.Encoder base64 = Base64.getEncoder();
      replies.println(String.join(" ", base64.encodeToString(Integer.toString(code & 255).getBytes()),
          base64.encodeToString(out.toByteArray()), base64.encodeToString(err.toByteArray())));
    }
  }

  static int run(Configuration conf, String name, String command, List<String> args) throws Exception {
    UserGroupInformation user = UserGroupInformation.createRemoteUser(name);
    try {
      return user.doAs((PrivilegedExceptionAction<Integer>) () -> {
        Tool tool = switch (command) {
          case "fs", "dfs" -> new FsShell(conf);
          case "dfsadmin" -> new DFSAdmin(conf);
          case "fsck" -> new DFSck(conf);
          default -> throw new IllegalArgumentException("no tool is called " + command);
        };
        return ToolRunner.run(conf, tool, args.toArray(String[]::new));
      });
    } finally {
      FileSystem.closeAllForUGI(user);
    }
  }

  /** The logger is shared with the servers. This is the one message in it that is a command's answer. */
  static void logOnlyMovesToTrash() {
    Logger.getRootLogger().removeAllAppenders();
    Logger.getRootLogger().setLevel(Level.OFF);
    Logger trash = Logger.getLogger("org.apache.hadoop.fs.TrashPolicyDefault");
    trash.setLevel(Level.INFO);
    trash.addAppender(new ConsoleAppender() {
      @Override
      public synchronized void doAppend(LoggingEvent event) {
        if (event.getRenderedMessage().startsWith("Moved: ")) {
          System.err.println(event.getRenderedMessage());
        }
      }
    });
  }
}
