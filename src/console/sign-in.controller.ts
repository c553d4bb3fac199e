import { Controller, Header, Post } from '@nestjs/common';
import { IsString } from 'class-validator';
import { z } from 'zod';
import { CurrentCaller } from '../access/access.guard';
import type { Caller } from '../access/caller';
import { newKeyView, type NewKeyView } from '../access/keys/key.dto';
import { Access } from '../http/access.decorator';
import { JsonBody } from '../http/json-body';
import { Operation } from '../http/operation';
import { SignInService } from './sign-in.service';

class SessionDto {
  /** What follows `#link=` in a link. */
  @IsString()
  readonly token!: string;
}

@Controller('api/v1')
export class SignInController {
  constructor(private readonly signIn: SignInService) {}

  @Post('console-links')
  @Access('admin')
  @Header('Cache-Control', 'no-store')
  @Operation({
    summary: 'Make a link that signs in to the console, once',
    returns: z.object({ path: z.string() }),
  })
  link(@CurrentCaller() caller: Caller): { path: string } {
    return this.signIn.newLink(caller);
  }

  @Post('console-sessions')
  @Access('anyone')
  @Header('Cache-Control', 'no-store')
  @Operation({
    summary: "Exchange a link's token for an admin key that expires",
    body: SessionDto,
    returns: newKeyView,
  })
  session(@JsonBody(SessionDto) { token }: SessionDto): Promise<NewKeyView> {
    return this.signIn.redeem(token);
  }
}
