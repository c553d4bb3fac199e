import { Body, Controller, Delete, Header, HttpCode, Post, UseInterceptors } from '@nestjs/common';
import { ApiCreatedResponse } from '@nestjs/swagger';
import { z } from 'zod';
import { CurrentCaller } from '../access/access.guard';
import type { Caller } from '../access/caller';
import { type NewKeyResponse, newKeySchema, NewSessionDto } from '../access/keys/key.dto';
import { Access } from '../http/access.decorator';
import { JsonInterceptor } from '../http/body';
import { SignInService } from './sign-in.service';

@Controller('api/v1')
export class SignInController {
  constructor(private readonly signIn: SignInService) {}

  /** Make a link that signs in to the console, once. */
  @Post('console-links')
  @Access('admin', 'approve')
  @Header('Cache-Control', 'no-store')
  @ApiCreatedResponse({ standardSchema: z.object({ path: z.string() }) })
  link(@CurrentCaller() caller: Caller): { path: string } {
    return this.signIn.newLink(caller);
  }

  /** Exchange a link's token for a key that expires: an admin's, or one that can only approve. */
  @Post('console-sessions')
  @Access('anyone')
  @Header('Cache-Control', 'no-store')
  @UseInterceptors(JsonInterceptor)
  @ApiCreatedResponse({ standardSchema: newKeySchema })
  session(@Body() { token }: NewSessionDto): Promise<NewKeyResponse> {
    return this.signIn.redeem(token);
  }

  /** Revoke the console session that makes this request. */
  @Delete('console-sessions/current')
  @Access('approve')
  @HttpCode(204)
  signOut(@CurrentCaller() caller: Caller): Promise<void> {
    return this.signIn.signOut(caller);
  }
}
